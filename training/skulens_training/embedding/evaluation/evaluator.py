"""The evaluation of a run: the trained and the untrained encoder go through the protocols."""

from dataclasses import asdict, dataclass, field
from statistics import median

from torch import Tensor

from skulens.recipes.settings import Settings, baseline_settings
from skulens_training.backbones import is_bundle
from skulens_training.embedding.data.audit import audit_dataset
from skulens_training.embedding.data.crops import Crops
from skulens_training.embedding.defaults import earlier_run
from skulens_training.embedding.evaluation.cost import measure_cost
from skulens_training.embedding.evaluation.features import EmbeddingNetwork, EvaluationData, extract
from skulens_training.embedding.evaluation.metrics import Confusion, Metrics
from skulens_training.embedding.evaluation.protocols import Outcome, run_protocols
from skulens_training.embedding.plan import Plan, starting_backbone
from skulens_training.embedding.results import Result
from skulens_training.embedding.run_folder import RunFolder
from skulens_training.engine.cluster import Cluster
from skulens_training.engine.monitor import Epoch
from skulens_training.engine.progress import Progress, prefixed, split_progress
from skulens_training.report.evidence import Evidence, Pair, joint_tsne, make_example, sample


@dataclass
class Evaluator:
    """The evaluator of runs. It evaluates an untrained encoder once, however many runs start from it."""

    cluster: Cluster
    _untrained: dict[tuple[object, ...], dict[str, Metrics]] = field(default_factory=dict)

    def evaluate(
        self, plan: Plan, history: list[Epoch], trained_on: Crops, folder: RunFolder, progress: Progress
    ) -> tuple[Result, Evidence | None]:
        """Return a run's result, and the evidence for its report, which is None if the plan has no queries."""
        settings, method, split = plan.settings, plan.method, plan.split
        # Load the saved weights: the network in memory may have batch norms that wait for the other processes.
        encoder = folder.encoder() if history else _starting_encoder(settings)
        result = Result(
            settings=asdict(settings),
            machine=self.cluster.describe(),
            audits=[audit_dataset(dataset) for dataset in plan.datasets],
            history=history,
            queries=split.summary if split else None,
            metrics={},
            untrained={},
            confusions=[],
            cost=measure_cost(method, encoder, history),
            warnings=[*plan.warnings, *(f"Skipped once unreadable: {why}" for why in trained_on.lost.values())],
        )
        result["warnings"] += filter(None, [self.cluster.warning])
        if split is None:
            return result, None

        references = trained_on if split.references == trained_on.pictures else plan.crops(split.references)
        data = EvaluationData(references, plan.crops(split.queries), self.cluster.device)
        first, second, last = split_progress(progress, 1, 1 if history else 0, 0.05)

        def run(encoder: EmbeddingNetwork, stage: str, progress: Progress) -> Outcome:
            checkpoint = folder.checkpoint(f"fine-tune-{stage.lower()}")
            return run_protocols(encoder, data, settings, checkpoint, prefixed(progress, stage))

        outcome = run(encoder, "Evaluating", first)
        if history:
            key = (*(getattr(settings, name) for name in baseline_settings(settings.protocols)), len(split.queries))
            if key not in self._untrained:
                self._untrained[key] = run(_starting_encoder(settings), "Untrained", second).metrics
            result["untrained"] = self._untrained[key]
        pairs = []
        for i, nearest, count in outcome.confused:
            query, reference = make_example(split.queries[i]), make_example(split.references[nearest])
            pairs.append(Pair(query=query, reference=reference, count=count))
            result["confusions"].append(Confusion(skus=[query["sku"], reference["sku"]], count=count))
        result["metrics"] = outcome.metrics
        result["cost"]["images_per_second"] = 1 / median(outcome.references.seconds + outcome.queries.seconds)
        return result, Evidence(pairs=pairs, points=joint_tsne(self._embeddings_to_plot(plan, encoder, outcome, last)))

    def _embeddings_to_plot(
        self, plan: Plan, encoder: EmbeddingNetwork, outcome: Outcome, progress: Progress
    ) -> dict[str, Tensor]:
        """Return the embeddings of both datasets, or of the one dataset's references and queries."""
        if len(plan.datasets) == 1:
            return {"references": outcome.references.embeddings, "queries": outcome.queries.embeddings}
        source, target = plan.datasets
        crops = Crops([source.pictures[i] for i in sample(len(source.pictures))], plan.settings.image_size, keep=False)
        return {
            str(source.folder): extract(encoder, crops, self.cluster.device, progress).embeddings,
            f"{target.folder} (evaluated on)": outcome.references.embeddings,
        }


def _starting_encoder(settings: Settings) -> EmbeddingNetwork:
    """Return the encoder as it was before training. An earlier run's projection comes with it."""
    earlier = earlier_run(settings.weights)
    if earlier and earlier.settings().embedding == "projection" and not is_bundle(settings.weights):
        return EmbeddingNetwork(starting_backbone(settings), earlier.encoder().projection)
    return EmbeddingNetwork(starting_backbone(settings))
