"""After training: the encoder and its starting point through the protocols, into a result and a report's evidence."""

import os
from dataclasses import asdict, dataclass, field

import torch
from torch import nn

from skulens.recipes.settings import Settings, baseline_settings
from skulens_training.backbones import is_bundle
from skulens_training.embedding.data.audit import audit_dataset
from skulens_training.embedding.data.crops import Crops
from skulens_training.embedding.defaults import earlier_run
from skulens_training.embedding.evaluation.cost import measure_cost
from skulens_training.embedding.evaluation.features import EmbeddingNetwork, extract
from skulens_training.embedding.evaluation.metrics import Confusion, Metrics, most_confused
from skulens_training.embedding.evaluation.protocols import Outcome, run_protocols
from skulens_training.embedding.plan import Plan, starting_backbone
from skulens_training.embedding.results import Result
from skulens_training.embedding.run_folder import RunFolder
from skulens_training.engine.cluster import Cluster
from skulens_training.engine.monitor import Epoch
from skulens_training.engine.progress import Progress, prefixed, split_progress
from skulens_training.report.evidence import Evidence, Pair, joint_tsne, sample, shown

_PAIRS = 12


@dataclass
class Evaluator:
    """Evaluates a starting point once, however many runs share it."""

    cluster: Cluster
    _untrained: dict[tuple[object, ...], dict[str, Metrics]] = field(default_factory=dict)

    def judge(
        self, plan: Plan, history: list[Epoch], trained_on: Crops, folder: RunFolder, progress: Progress
    ) -> tuple[Result, Evidence | None]:
        settings, method, exam = plan.settings, plan.method, plan.exam
        # As it was saved: the one in memory may have batch norms that wait for the other processes.
        encoder = folder.encoder() if history else _starting_encoder(settings)
        result = Result(
            settings=asdict(settings),
            machine=self._machine(),
            audits=[audit_dataset(dataset) for dataset in plan.datasets],
            history=history,
            queries=exam.summary if exam else None,
            metrics={},
            untrained={},
            confusions=[],
            cost=measure_cost(method, encoder, history, []),
            warnings=[*plan.warnings, *(f"Skipped once unreadable: {why}" for why in trained_on.lost.values())],
        )
        if exam is None:
            return result, None

        same = exam.references == trained_on.pictures
        references = trained_on if same else Crops(exam.references, settings.image_size, keep=plan.fits_in_memory())
        queries = Crops(exam.queries, settings.image_size, keep=plan.fits_in_memory())

        first, second, last = split_progress(progress, 1, bool(history), 0.05)

        def examine(encoder: EmbeddingNetwork, stage: str, progress: Progress) -> Outcome:
            return run_protocols(
                encoder,
                references,
                queries,
                settings=settings,
                checkpoint=folder.checkpoint(f"fine-tune-{stage.lower()}"),
                device=self.cluster.device,
                progress=prefixed(progress, stage),
            )

        outcome = examine(encoder, "Evaluating", first)
        if history:
            key = (*(getattr(settings, name) for name in baseline_settings(settings.protocols)), len(exam.queries))
            if key not in self._untrained:
                self._untrained[key] = examine(_starting_encoder(settings), "Untrained", second).metrics
            result["untrained"] = self._untrained[key]
        pairs = [
            Pair(query=shown(exam.queries[i]), reference=shown(exam.references[outcome.nearest[i]]), count=count)
            for i, count in most_confused(outcome.retrieved, outcome.truth, _PAIRS)
        ]
        result["metrics"] = outcome.metrics
        result["confusions"] = [
            Confusion(skus=[p["query"]["sku"], p["reference"]["sku"]], count=p["count"]) for p in pairs
        ]
        result["cost"] = measure_cost(method, encoder, history, outcome.references.seconds + outcome.queries.seconds)
        return result, Evidence(pairs=pairs, points=joint_tsne(self._two_sets(plan, encoder, outcome, last)))

    def _two_sets(
        self, plan: Plan, encoder: EmbeddingNetwork, outcome: Outcome, progress: Progress
    ) -> dict[str, torch.Tensor]:
        """Embeddings of both datasets, or of the one dataset's references and queries."""
        if len(plan.datasets) == 1:
            return {"references": outcome.references.embeddings, "queries": outcome.queries.embeddings}
        source, target = plan.datasets
        crops = Crops([source.pictures[i] for i in sample(len(source.pictures))], plan.settings.image_size, keep=False)
        return {
            os.fspath(source.folder): extract(encoder, crops, self.cluster.device, progress).embeddings,
            f"{target.folder} (evaluated on)": outcome.references.embeddings,
        }

    def _machine(self) -> str:
        device, size = self.cluster.device, self.cluster.size
        name = torch.cuda.get_device_name(device) if device.type == "cuda" else f"{torch.get_num_threads()} CPU threads"
        return f"{name}{f' in each of {size} processes' * (size > 1)}, torch {torch.__version__}"


def _starting_encoder(settings: Settings) -> EmbeddingNetwork:
    """An earlier run's projection comes with it."""
    earlier = earlier_run(settings.weights)
    projected = earlier and earlier.settings().embedding == "projection" and not is_bundle(settings.weights)
    return EmbeddingNetwork(
        starting_backbone(settings), earlier.encoder().projection if earlier and projected else nn.Identity()
    )
