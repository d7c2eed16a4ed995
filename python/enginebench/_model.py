"""A model between its runs. Each call is one run of the engine, from the weights of the last."""

import json
import os
import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from . import _torch
from ._commands import run_command
from ._data import data_of
from ._errors import BadInputError, DivergedError, Error
from ._flags import by_flag, flags_of
from ._native import engine
from ._progress import TABLE, Reporter
from ._tables import Tables

if TYPE_CHECKING:
    from ._native.engine import _Part

StrPath = str | os.PathLike[str]
Floats = NDArray[np.float32]
# A call that names one of these changes it for the later calls too.
LASTING = ("device", "threads", "gpu_indices")


class Epoch(TypedDict, total=False):
    epoch: int
    loss: float
    val_loss: float | None
    val_accuracy: float
    seconds: float
    tokens_per_sec: float
    data_wait_share: float


def remove_folder(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # and not the child of a fork
        shutil.rmtree(folder, ignore_errors=True)


def are_alike(*names: str) -> bool:
    """As "vit_small" and a folder's "timm/vit_small_patch16_224" are."""
    short, long = sorted((name.split("/")[-1].replace("_", "").lower() for name in names), key=len)
    return long.startswith(short)


class Model:
    """A network with its weights.

    `model` is a name that `enginebench models` lists, an ONNX file, or a folder of timm or
    transformers. Without one, the data of `fit` chooses. `weights` is such a folder, or a
    safetensors file. The options hold for each later call that has such a flag.
    """

    def __init__(
        self,
        model: StrPath | None = None,
        *,
        weights: StrPath | None = None,
        classes: int | None = None,
        verbose: bool = True,
        **options: Any,
    ) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="enginebench-"))
        weakref.finalize(self, remove_folder, self._folder, os.getpid())
        self._reporter = Reporter(str(self._folder))
        self._reporter.verbose = verbose
        self._lock = threading.RLock()
        self._options = by_flag({"classes": classes, **options})
        self._checkpoint: Path | None = None  # once there is one, it is all of the model
        self._checkpoints_made = 0
        self._training: engine.Job | None = None
        self._predictor: tuple[object, int, engine.Job] | None = None  # for what, and how many
        self._saved: set[Path] = set()
        self._start_from(model, weights)

    @property
    def classes(self) -> list[str]:
        """The name of each column of `predict`. Empty if the classes have only numbers."""
        return list(self._facts["classes"])

    def fit(
        self,
        x: Any,
        y: Any = None,
        *,
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        validation_split: float | None = None,
        validation_data: tuple[Any, Any] | None = None,
        device: str | None = None,
        on_epoch: Callable[[Epoch], bool | None] | None = None,
        verbose: bool | None = None,
        **options: Any,
    ) -> list[Epoch]:
        """Trains on arrays, or on a path that the command takes. Returns each epoch's figures.

        `on_epoch` gets those as they come, and ends training by returning False. After Ctrl-C the
        model has the weights of the last step, and `resume=True` goes on from there.
        """
        options = {
            "epochs": epochs,
            "batch_size": batch_size,
            "learning_rate": learning_rate,
            "validation_split": validation_split,
            "device": device,
        } | by_flag(options)
        history: list[Epoch] = []

        def end_epoch(text: str) -> bool:
            history.append(json.loads(text))
            self._reporter.epoch(history[-1])
            answer = on_epoch(history[-1]) if on_epoch else None
            return answer is None or bool(answer)

        with self._call(verbose):
            if self._training:
                raise BadInputError("this model is training already; call fit after that has ended")
            self._predictor = None
            if options.get("resume") and not {"save", "train_dir"} & {*options, *self._options}:
                options["save"] = self._checkpoint or self._folder / "first.safetensors"
            job, parts = self._job("train", x, y, options, validation_data)
            self._training = job
            try:
                job.train(parts, end_epoch, self._folder / "weights.safetensors")
            except DivergedError:
                raise
            except BaseException:
                if job.has_begun_training:
                    with suppress(Error):  # the first failure is the one to tell of
                        self._adopt(job.save)
                raise
            else:
                self._adopt(job.save)
            finally:
                self._training = None
                del job  # or a traceback would keep its memory, and its lock on a file
        return history

    def predict(self, x: Any, **options: Any) -> Floats:
        """A row for each example, of the first output. A classifier gives probabilities."""
        return next(iter(self._predict(x, options)[0].values()))

    def predict_outputs(self, x: Any, **options: Any) -> dict[str, Floats]:
        """The same for every output, by its name."""
        return self._predict(x, options)[0]

    def predict_files(self, photos: StrPath | list[StrPath], **options: Any) -> dict[str, Floats]:
        """The row of each photo, by its path. One that cannot be read is left out, with a note."""
        outputs, files = self._predict(photos, options)
        if not files:
            raise BadInputError("predict_files is for photos; give other data to predict")
        return dict(zip(files, next(iter(outputs.values())), strict=True))

    def evaluate(self, x: Any, y: Any = None, **options: Any) -> dict[str, Any]:
        """The result of `enginebench eval`, with `loss` and, for a classifier, `accuracy`."""
        with self._call(options.pop("verbose", None)):
            job, parts = self._job("eval", x, y, options)
            result: dict[str, Any] = json.loads(job.evaluate(parts))
            return result

    def save(self, path: StrPath) -> None:
        """Writes a checkpoint. A file that this model has not written is kept beside it."""
        with self._call():
            target = Path(path).expanduser().resolve()
            if target.suffix.lower() in (".onnx", ".tflite"):
                raise BadInputError(f"save writes a .safetensors file; for {path}, use export")
            kept = engine.copy_checkpoint(self._whole_file(), target, target not in self._saved)
            self._saved.add(target)
            if kept:
                self._reporter.note(f"the {path} that was there is kept as {kept}")

    def export(self, path: StrPath, **options: Any) -> None:
        """Writes an .onnx or .tflite file, or a folder for timm or transformers."""
        with self._call():
            flags = flags_of({"checkpoint": self._whole_file(), "output": path, **options})
            run_command("export", flags, self._reporter.verbose)

    def weights(self) -> dict[str, Floats]:
        """A copy of the parameters and statistics, with PyTorch's names and shapes."""
        with self._call():
            return engine.read_tensors(self._whole_file())

    def copy_to(self, module: Any) -> None:
        """Puts the weights into a PyTorch module. If they do not fit, it changes nothing."""
        _torch.copy_weights(self.weights(), module)

    def __repr__(self) -> str:
        return (
            f"<enginebench.Model {'for fit to choose' if self._is_open else self._facts['name']}>"
        )

    def __reduce__(self) -> Any:
        raise TypeError("a Model cannot be pickled or copied; use model.save and enginebench.load")

    @property
    def _is_open(self) -> bool:
        return self._source == (None, None) and not self._checkpoint

    def _require_model(self) -> None:
        if self._is_open:
            raise BadInputError("the data of fit chooses this model; call fit first")

    def _start_from(self, model: StrPath | None, weights: StrPath | None) -> None:
        if not isinstance(model, str | os.PathLike | None):
            raise BadInputError(
                f"Model takes a name or a path, and got a {type(model).__name__}; for a PyTorch "
                "module, use enginebench.from_torch"
            )
        if model and os.fspath(model).endswith(".safetensors"):
            raise BadInputError(f"{model} is a checkpoint; use enginebench.load, or weights=")

        def absolute(path: StrPath) -> str:  # as the program may change its folder
            text = os.path.expanduser(path)
            is_path = "/" in text or ("." in text and os.path.exists(text))
            return os.path.abspath(text) if is_path else text

        name = None if model is None else absolute(model)
        file = None if weights is None else os.path.abspath(os.path.expanduser(weights))
        if file and not os.path.exists(file):
            raise BadInputError(
                f"there is no {file}; check the path. Nothing is downloaded, so fetch a hub's "
                "model first, as with huggingface_hub.snapshot_download"
            )
        is_folder = file is not None and os.path.isdir(file)
        self._source = (file, None) if is_folder else (name, file)
        flags = self._flags("train", {}) + flags_of({"device": "reference", "precision": "fp32"})
        self._facts = self._open("train", flags, note=lambda _: None).describe()
        if is_folder and name and not are_alike(name, self._facts["name"]):
            raise BadInputError(f"{weights} holds {self._facts['name']}; leave out '{model}'")

    @contextmanager
    def _call(self, verbose: bool | None = None) -> Iterator[None]:
        with self._lock:
            usual = self._reporter.verbose
            self._reporter.verbose = usual if verbose is None else bool(verbose)
            try:
                if self._training:  # within on_epoch
                    self._adopt(self._training.save)
                yield
            except Error as error:
                error.args = (self._reporter.without_own_paths(str(error)),)
                raise
            finally:
                self._reporter.clear()
                self._reporter.verbose = usual

    def _flags(self, command: str, options: Mapping[str, Any]) -> list[str]:
        weights = "init_from" if command in ("train", "bench") else "checkpoint"
        model, file = (None, self._checkpoint) if self._checkpoint else self._source
        source: dict[str, Any] = {"model": model, weights: file}
        own = {key: each for key, each in self._options.items() if engine.takes_flag(command, key)}
        return flags_of(source | own | by_flag(options))

    def _open(
        self, command: str, flags: list[str], note: Callable[[str], None] | None = None
    ) -> engine.Job:
        arguments = [os.fsencode(word) for word in (command, *flags)]
        return engine.Job(arguments, note or self._reporter.note, self._reporter.progress)

    def _tables(self, command: str, options: Mapping[str, Any]) -> Tables:
        is_new_mlp = self._facts["name"] == "mlp" and not self._checkpoint
        return Tables(
            folder=self._folder / TABLE,
            learnt_target=self._facts["target"],
            named_target=options.get("target") or self._options.get("target"),
            suits_model=self._is_open or is_new_mlp,
            trains=command == "train",
            reads_labels=command != "predict",
        )

    def _job(
        self, command: str, x: Any, y: Any, options: Mapping[str, Any], validation: Any = None
    ) -> "tuple[engine.Job, list[_Part]]":
        data = data_of(x, y, validation, self._tables(command, options))
        job = self._open(command, self._flags(command, options) + data.flags)
        job.name_table_classes(data.table_classes)
        self._options |= {key: each for key, each in by_flag(options).items() if key in LASTING}
        return job, data.parts

    def _predict(self, x: Any, options: dict[str, Any]) -> tuple[dict[str, Floats], list[str]]:
        with self._call(options.pop("verbose", None)):
            self._require_model()
            data_flags, _, parts = data_of(x, None, None, self._tables("predict", options))
            flags = self._flags("predict", options) + data_flags
            if not parts:
                return self._open("predict", flags).predict([])
            # Opening a model takes longer than many predictions, so it stays for more like these.
            inputs = parts[0][0]
            kind = flags, [(name, each.shape[1:], each.dtype) for name, each in inputs]
            count = len(inputs[0][1]) if inputs else 0
            known, self._predictor = self._predictor, None
            if not known or known[0] != kind or known[1] < count:
                known = None  # so that two are never in memory
                known = kind, count, self._open("predict", flags)
            result = known[2].predict(parts)
            self._predictor = known
            return result

    def _adopt(self, write: Callable[[Path], object]) -> None:
        # A new name each time, as a run may still be reading the last.
        self._checkpoints_made += 1
        path = self._folder / f"weights-{self._checkpoints_made}.safetensors"
        earlier = self._checkpoint
        try:
            write(path)
        finally:
            if path.exists():  # and so whole, even if Ctrl-C came meanwhile
                self._checkpoint = path
                self._facts = engine.describe(path)
                if earlier:
                    earlier.unlink()

    def _whole_file(self) -> Path:
        """Before any training, this gives a file of the first weights and changes nothing."""
        if self._checkpoint:
            return self._checkpoint
        self._require_model()
        path = self._folder / "untrained.safetensors"
        if not path.exists():
            flags = self._flags("train", {}) + flags_of({"device": "cpu", "precision": "fp32"})
            self._open("train", flags).save(path)
        return path


def load(checkpoint: StrPath, **options: Any) -> Model:
    """The model that `save` or the command has written. The file may be removed afterwards."""
    path = Path(checkpoint).expanduser()
    if path.is_dir() or path.suffix.lower() == ".onnx":
        return Model(path, **options)
    engine.describe(path)
    model = Model(weights=path, **options)
    model._adopt(lambda own: engine.copy_checkpoint(path, own, False))
    return model


def from_torch(module: Any, example_input: Any, **options: Any) -> Model:
    """A copy of a PyTorch module. The input is a batch, or a tuple or dict of them."""
    model = Model(verbose=options.pop("verbose", True))
    path = model._folder / f"{type(module).__name__}.onnx"
    _torch.export_module(module, example_input, path)
    model._options = by_flag({"freeze": _torch.frozen_names(module) or None, **options})
    model._start_from(path, None)
    return model
