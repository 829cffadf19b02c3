import numpy as np
import pytest
import torch

from skulens.matching.references import l2_normalise
from skulens_training.embedding.data.crops import Crops
from skulens_training.embedding.data.folders import list_folder
from skulens_training.embedding.data.sampling import encode_labels
from skulens_training.embedding.evaluation.features import EmbeddingNetwork, extract
from skulens_training.embedding.methods.distillation import UNLABELLED
from skulens_training.embedding.task import EmbeddingTask
from skulens_training.engine.loop import Loop
from skulens_training.engine.progress import silent
from tests.support.embeddings import plain
from tests.support.training import CPU, method, write


@pytest.mark.parametrize("labelled", [24, 12, 0])
def test_a_student_learns_where_its_teacher_puts_each_picture(tmp_path, labelled):
    pictures = list_folder(write(tmp_path), labels=True, group_by=None).pictures
    skus, crops = encode_labels(pictures), Crops(pictures, 32, keep=True)
    vectors = l2_normalise(np.random.default_rng(0).normal(size=(4, 16))).astype(np.float32)[skus]
    student = method("distillation", epochs=40, batch_size=12, head_rate=0.01)
    student.learn_from(plain(vectors, np.where(np.arange(len(skus)) < labelled, skus, UNLABELLED)))
    Loop(EmbeddingTask(student, crops, CPU)).fit(None, silent)
    with torch.no_grad():
        pooled = extract(EmbeddingNetwork(student.backbone, torch.nn.Identity()), crops, CPU.device, silent).pooled
        placed = student.head(pooled).numpy()
    assert np.mean((placed @ vectors[::6].T).argmax(axis=1) == skus) > 0.85
