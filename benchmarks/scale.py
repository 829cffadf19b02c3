"""A part of `lookup_speed.py`: a catalogue of a million references against one of a thousand."""

import itertools
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import httpx
import numpy as np
from installation import Targets, in_turns, peak_memory, post, service, views
from synthetic import DIMENSION, Synthetic

from skulens.calibration.service import store_calibration
from skulens.calibration.tables import CalibrationRow
from skulens.catalogue.appearances import read_appearances
from skulens.catalogue.embeddings import read_embeddings
from skulens.core.database import Database
from skulens.core.settings import Settings
from skulens.matching.ranker import rank
from skulens.recognition.fit import fit_matcher
from skulens.recognition.pipeline import recognise_embeddings
from skulens.recognition.query import Context
from skulens.recognition.replica import Replica
from skulens.registry.builtin_models import DEFAULT, heuristic_for
from skulens.server.bootstrap import prepare

EACH = 10  # references of a SKU
QUERIES = 2_000
FITTED_ON = 2_000  # SKUs


def settings_of(folder: Path) -> Settings:
    return Settings(data_dir=folder, admin_key="only-for-the-benchmark", model=DEFAULT, database_url="", storage_url="")


def install(folder: Path, catalogue: Synthetic) -> None:
    prepare(settings := settings_of(folder))
    with closing(Database(settings.database)) as db:
        catalogue.fill(db, EACH)
    refit(folder, catalogue.skus)


def refit(folder: Path, skus: int) -> None:
    """On a sample, which is quick. An API process then builds a second index beside the one that it serves from."""
    with closing(Database(settings_of(folder).database)) as db:
        with db.read() as session:
            ids, sample = read_embeddings(session, DEFAULT, skus=sample_of(skus, FITTED_ON).tolist())
        appearances = ids, partial(read_appearances, db)
        fitted = fit_matcher(
            sample, unlabelled=sample.vectors[:0], heuristic=heuristic_for(DEFAULT), appearances=appearances
        )
        empty = {"findings": {}, "sample": b"", "sample_size": 0}
        row = CalibrationRow(model=DEFAULT, version=1, level=fitted.level, matcher=fitted.matcher.to_bytes(), **empty)
        with db.write() as session:
            store_calibration(session, row)


def sample_of(skus: int, most: int) -> np.ndarray:
    return np.random.default_rng(most).permutation(skus)[:most] + 1


def agreement(targets: Targets, folder: Path, catalogue: Synthetic) -> None:
    """Of the service's own replica with a search of every reference in float32."""
    with closing(Database(settings_of(folder).database)) as db:
        replica, rng = Replica(db, model=DEFAULT, dimension=DIMENSION), np.random.default_rng(0)
        with db.read() as session:
            _, references = read_embeddings(session, DEFAULT)
        everyone = np.arange(catalogue.skus) + 1
        store, shelf = (sample_of(catalogue.skus, catalogue.skus // share) for share in (5, 200))
        for title, among, shown, least in [
            ("", None, everyone, 99.5),
            (f", assortment of {len(store):,}", store, store, 99.5),
            (f", assortment of {len(shelf):,}", shelf, shelf, 99.5),
            (f", crops from outside the {len(store):,}", store, np.setdiff1d(everyone, store), 0),
        ]:
            crops = catalogue.photos(truth := rng.choice(shown, QUERIES))
            rows = np.flatnonzero(np.isin(references.skus, everyone if among is None else among))
            exact = rank(replica.matcher.ranker, references, rows, crops, 1).skus[:, 0]
            context = Context(search=replica.search, matcher=replica.matcher, assortment=among)
            ours = np.array([query.shortlist.candidates[0].sku for query in recognise_embeddings(crops, context)])
            detail = f"right: {np.mean(ours == truth):.1%}, exact search {np.mean(exact == truth):.1%}"
            targets.note(f"Top-1 as exact search, %{title}", 100 * np.mean(ours == exact), detail, least=least)


def measure(targets: Targets, skus: int) -> None:
    pictures, (crop,) = (views(range(i, i + 1)) for i in itertools.count(1)), views(range(1))
    new, old = (defaultdict(lambda: itertools.count(1)) for _ in range(2))  # by client

    def look_up(client: httpx.Client, **form: str) -> None:
        post(client, "/v1/lookup", [crop], **form)

    def register(client: httpx.Client) -> None:
        post(client, "/v1/references", next(pictures), sku=f"new-{next(new[client])}", name="New")
        client.get("/readyz")  # which waits until the index has it

    def delete(client: httpx.Client) -> None:
        client.delete(f"/v1/skus/{next(old[client])}").raise_for_status()
        client.get("/readyz")

    def compare(name: str, work: Callable[[httpx.Client], None], most: float, rounds: int) -> None:
        few, many = in_turns(lambda: work(small), lambda: work(large), rounds=rounds)
        targets.note(f"{name}, large / small", many / few, f"{many * 1e3:.1f} ms, {few * 1e3:.1f} ms", most=most)

    with tempfile.TemporaryDirectory() as name:
        install(small_data := Path(name, "small"), Synthetic(1_000 // EACH))
        install(large_data := Path(name, "large"), catalogue := Synthetic(skus))
        agreement(targets, large_data, catalogue)
        with service(DEFAULT, small_data) as (small, _):
            start = time.perf_counter()
            with service(DEFAULT, large_data) as (large, pid):
                targets.note(f"Seconds until ready, {skus * EACH:,} references", time.perf_counter() - start, most=30)
                for client, size in ((small, 1_000 // EACH), (large, skus)):
                    client.put("/v1/assortments/store", json={"skus": list(map(str, sample_of(size, size // 5)))})
                compare("Lookup", look_up, 1.25, 60)
                compare("Lookup in a fifth of the SKUs", lambda client: look_up(client, assortment="store"), 1.25, 60)
                compare("Registering a SKU", register, 2, 30)
                compare("Deleting a SKU", delete, 2, 30)
                targets.note("Peak memory, GB", peak_memory(pid) / 1e9, most=3)
                refit(large_data, skus)
                time.sleep(60)
                targets.note("Peak memory through a refit, GB", peak_memory(pid) / 1e9, most=3)
