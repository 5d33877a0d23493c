"""Runs a LightningModule quietly, with the tools' progress display and a checkpoint after each epoch."""

import io
import logging
import signal
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.callbacks import ModelCheckpoint
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.plugins.io import TorchCheckpointIO
from pytorch_lightning.utilities.exceptions import SIGTERMException
from pytorch_lightning.utilities.warnings import PossibleUserWarning
from torch.utils.data import DataLoader

from hidden_state_tools.console import progress
from hidden_state_tools.files import atomic, derive_seed, stored_file


class Resumable(LightningModule):
    """Seeds each epoch, so that training draws the same after a resume as in an unbroken run."""

    def __init__(self, stream: str, seed: int) -> None:
        super().__init__()
        self._stream, self._seed = stream, seed

    def on_train_epoch_start(self) -> None:
        torch.manual_seed(derive_seed(self._stream, self._seed, self.current_epoch))


class _EpochProgress(Callback):
    def __init__(self, report: Callable[[int], None], after_epoch: Callable[[], None]) -> None:
        self._report, self._after_epoch = report, after_epoch

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._after_epoch()
        self._report(trainer.current_epoch + 1)


class _Checkpoints(TorchCheckpointIO):
    """Lightning's own are written on another disk and then copied, which a kill can cut short."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Path | str, storage_options: Any = None) -> None:
        content = io.BytesIO()  # torch would hide a full disk behind an error of its own.
        torch.save(checkpoint, content)
        with atomic(Path(path)) as partial:
            partial.write_bytes(content.getbuffer())

    def load_checkpoint(self, path: Path | str, *arguments: Any, **options: Any) -> dict[str, Any]:
        with stored_file(Path(path)):
            return torch.load(path, "cpu", weights_only=True)


def fit(
    module: LightningModule,
    loader: DataLoader[Any],
    epochs: int,
    description: str,
    device: str = "cpu",
    mixed_precision: bool = False,
    checkpoint: Path | None = None,
    after_epoch: Callable[[], None] = lambda: None,
) -> None:
    """Train for `epochs`, going on from `checkpoint` (a `.ckpt` path) if it exists. It ends on the processor."""
    with _quiet(), _ordinary_signals(), progress(description, epochs) as report:
        callbacks: list[Callback] = [_EpochProgress(report, after_epoch)]
        if checkpoint:
            callbacks.append(ModelCheckpoint(checkpoint.parent, checkpoint.stem, enable_version_counter=False))
        trainer = Trainer(
            accelerator=device,
            devices=1,
            precision="bf16-mixed" if mixed_precision else "32-true",
            max_epochs=epochs,
            callbacks=callbacks,
            # One process, also inside a cluster job, whose variables Lightning would otherwise act on.
            plugins=[LightningEnvironment(), _Checkpoints()],
            logger=False,
            enable_checkpointing=checkpoint is not None,
            enable_progress_bar=False,
            enable_model_summary=False,
        )
        trainer.fit(module, loader, ckpt_path=checkpoint if checkpoint and checkpoint.exists() else None)


@contextmanager
def _ordinary_signals() -> Iterator[None]:
    """Lightning answers Ctrl-C by exiting, also from a notebook, and SIGTERM by exiting as if all were done."""
    on_interrupt = signal.getsignal(signal.SIGINT)
    try:
        yield
    except SIGTERMException:
        raise SystemExit(128 + signal.SIGTERM) from None
    except SystemExit as ending:
        if not isinstance(ending.__context__, KeyboardInterrupt):
            raise
        signal.signal(signal.SIGINT, on_interrupt)
        raise KeyboardInterrupt from None


@contextmanager
def _quiet() -> Iterator[None]:
    loggers = [logging.getLogger(name) for name in ("pytorch_lightning", "lightning_fabric")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", PossibleUserWarning)
            warnings.filterwarnings("ignore", "Checkpoint directory .* exists and is not empty")
            warnings.filterwarnings("ignore", "The dirpath has changed")  # The folder was moved.
            warnings.filterwarnings("ignore", ".*LeafSpec")  # Lightning's own use of torch.
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
