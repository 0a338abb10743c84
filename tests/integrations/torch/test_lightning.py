"""The torch metrics in a real Trainer, beside torchmetrics' own."""

import pytest
from pytest import approx
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score

import fastmetrics as fm

torch = pytest.importorskip("torch")
lightning = pytest.importorskip("lightning")
torchmetrics = pytest.importorskip("torchmetrics")
adapter = pytest.importorskip("fastmetrics.integrations.torch")

pytestmark = pytest.mark.filterwarnings("ignore:::lightning")

GENERATOR = torch.Generator().manual_seed(0)
LABELS = torch.arange(128) % 2
FEATURES = torch.randn(128, 3, generator=GENERATOR) + LABELS[:, None]
LOADER = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(FEATURES, LABELS), batch_size=32)
FOUND = fm.threshold_metric(lambda tp, fp, tn, fn: tp, name="found")


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.layer = torch.nn.Linear(3, 1)
        self.train_auc = adapter.ScalarMetric("roc_auc")
        self.peer = torchmetrics.classification.BinaryAUROC()
        members = {
            "auc": adapter.ScalarMetric("roc_auc"),
            "ap": adapter.ScalarMetric("average_precision"),
            "flipped": adapter.ScalarMetric("roc_auc", max_bins=256, pos_label=0),
            "f1": adapter.ScalarMetric("f1@threshold=0.3", from_logits=True),
            "found": adapter.ScalarMetric(FOUND.at("best")),
        }
        self.collection = torchmetrics.MetricCollection(members, prefix="val_")
        self.lifetime = adapter.BinaryMetrics(["roc_auc", "roc_auc@fpr=0.5"])
        self.lifetime.persistent(True)
        self.validated = []

    def training_step(self, batch, _):
        features, labels = batch
        logits = self.layer(features)[:, 0]
        ours = self.train_auc(logits, labels)
        theirs = self.peer(logits.double().sigmoid(), labels)
        assert ours.item() == approx(theirs.item(), abs=1e-2 if theirs.dtype == torch.bfloat16 else 1e-6)
        self.log("auc", self.train_auc, on_step=True, on_epoch=True)
        self.log("peer", self.peer, on_step=True, on_epoch=True)
        return torch.nn.functional.binary_cross_entropy_with_logits(logits, labels.to(logits.dtype))

    def validation_step(self, batch, index):
        features, labels = batch
        logits = self.layer(features)[:, 0]
        step = self.collection if index % 2 else self.collection.update
        step(logits, labels)
        self.log_dict(self.collection)
        self.lifetime.update(logits, labels)
        self.validated.append((labels, logits.double()))

    def on_validation_epoch_end(self):
        self.log_dict(self.lifetime.compute())

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


def trainer_in(folder, **options):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    return lightning.Trainer(default_root_dir=folder, accelerator="cpu", enable_checkpointing=False, **quiet, **options)


def joined(batches):
    return [torch.cat(column) for column in zip(*batches)]


@pytest.mark.parametrize("precision", ["32-true", "64-true", "bf16-mixed", "bf16-true"])
def test_validate_then_fit(precision, tmp_path):
    model = Model()
    trainer = trainer_in(tmp_path, max_epochs=2, precision=precision)
    [first] = trainer.validate(model, LOADER, verbose=False)
    assert first["val_auc"] == approx(roc_auc_score(*joined(model.validated)))

    trainer.fit(model, LOADER, LOADER)
    logged = {name: value.item() for name, value in trainer.callback_metrics.items()}
    last_epoch = joined(model.validated[-len(LOADER) :])
    assert logged["val_auc"] == approx(roc_auc_score(*last_epoch))
    assert logged["val_ap"] == approx(average_precision_score(*last_epoch))
    assert logged["val_flipped"] == approx(1 - roc_auc_score(*last_epoch))
    labels, logits = last_epoch
    assert logged["val_f1"] == approx(f1_score(labels, logits.sigmoid() >= 0.3))
    assert logged["val_found"] == labels.sum()
    assert logged["roc_auc@fpr=0.5"] == approx(roc_auc_score(*joined(model.validated), max_fpr=0.5), rel=1e-2)
    assert logged["auc_epoch"] == approx(logged["peer_epoch"])
    assert model.lifetime.compute()["roc_auc"].item() == approx(roc_auc_score(*joined(model.validated)), rel=1e-12)


def test_resuming_from_a_checkpoint_keeps_persistent_rows(tmp_path):
    earlier = Model()
    trainer = trainer_in(tmp_path, max_epochs=1)
    trainer.fit(earlier, LOADER, LOADER)
    trainer.save_checkpoint(tmp_path / "last.ckpt")

    later = Model()
    trainer_in(tmp_path, max_epochs=2).fit(later, LOADER, LOADER, ckpt_path=tmp_path / "last.ckpt")
    expected = roc_auc_score(*joined(earlier.validated + later.validated))
    assert later.lifetime.compute()["roc_auc"].item() == approx(expected, rel=1e-12)


class ManyOutputs(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.layer = torch.nn.Linear(3, 3)
        self.labels = adapter.MultilabelMetrics(3, ["average_precision", "f1"], from_logits=True)
        self.class_auc = adapter.MulticlassMetrics(3, "roc_auc", from_logits=True)["roc_auc"]

    def training_step(self, batch, _):
        features, _ = batch
        return torch.nn.functional.cross_entropy(self.layer(features), features.argmax(1))

    def on_validation_epoch_start(self):
        self.validated = []

    def validation_step(self, batch, _):
        features, _ = batch
        logits = self.layer(features)
        self.labels.update(logits, features > 0)
        self.class_auc.update(logits, features.argmax(1))
        self.log("class_auc", self.class_auc)
        self.validated.append((features.double(), logits.double()))

    def on_validation_epoch_end(self):
        self.log_dict(self.labels.compute())
        self.table = self.labels.table()
        self.labels.reset()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed"])
def test_labels_and_classes_are_logged(precision, tmp_path):
    model = ManyOutputs()
    trainer = trainer_in(tmp_path, max_epochs=2, precision=precision)
    trainer.fit(model, LOADER, LOADER)
    logged = {name: value.item() for name, value in trainer.callback_metrics.items()}
    features, logits = joined(model.validated)
    assert logged["average_precision"] == approx(average_precision_score(features > 0, logits))
    assert logged["class_auc"] == approx(roc_auc_score(features.argmax(1), logits.softmax(1), multi_class="ovr"))
    assert model.table["f1"].to_pylist() == approx(f1_score(features > 0, logits >= 0, average=None).tolist())
