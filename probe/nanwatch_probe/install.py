"""Puts the probe into PyTorch's calls. `nanwatch run` sets the variables that are read here."""

from __future__ import annotations

import atexit
import contextlib
import importlib
import logging
import os
import sys
import threading
import weakref
from typing import Any, Callable

from . import guard
from .batches import Feed
from .echoes import is_about_loss
from .guard import FAILED, Arguments, torch, watch
from .log import Log, rank_and_world
from .relaunch import Death, death_before
from .training import Training


class Probe:
    """It stays idle, without a thread or a file, until the process fetches a batch or trains."""

    def __init__(self, level: str, log_folder: str, batch_folder: str) -> None:
        self._level, self._log_folder, self._batch_folder = level, log_folder, batch_folder
        self._feeds: weakref.WeakKeyDictionary[Any, Feed] = weakref.WeakKeyDictionary()
        self._leave_modules: Callable[[], None] | None = None
        self._forget()

    def install(self) -> None:
        iterator = torch.utils.data.dataloader._BaseDataLoaderIter
        watch(iterator, "_reset", self._before_reset)
        watch(iterator, "_next_index", self._feed_of, Feed.asked)
        watch(iterator, "__next__", self._before_fetch, self._after_fetch)
        watch(torch.autograd, "backward", self._before_backward, self._after_backward)
        scaler = getattr(torch.amp, "GradScaler", None) or torch.cuda.amp.GradScaler
        watch(scaler, "scale", lambda arguments: arguments[0][-1], self._after_scale)
        watch(scaler, "step", self._before_scaler_step, self._after_scaler_step)
        optimizers = importlib.import_module("torch.optim.optimizer")
        optimizers.register_optimizer_step_pre_hook(guard.hook(self._before_step))
        optimizers.register_optimizer_step_post_hook(guard.hook(self._after_step))
        watch(torch, "compile", self._before_compile)
        watch(logging.Handler, "format", lambda _: self._training, self._after_format)
        for stream in (sys.__stdout__, sys.__stderr__):
            with contextlib.suppress(AttributeError):  # It is closed.
                # A destructor may still print when Python has begun to take the probe apart.
                atexit.register(watch(stream, "write", self._before_write))
        self._watch_modules(self._level == "modules")
        os.register_at_fork(after_in_child=self._forget)
        guard.when_off.append(self._note_off)

    def _forget(self) -> None:
        self._training: Training | None = None
        self._death: Death | None = None
        self._fetching: int | None = None  # The thread. A data set's transforms can be modules.

    def _started(self) -> Training | None:
        if self._training is None and torch.utils.data.get_worker_info() is None:
            self._training = Training(Log(self._log_folder, self._batch_folder, self._level))
            if self._level == "steps":
                with contextlib.suppress(OSError, ValueError):
                    self._death = death_before(self._log_folder, rank_and_world()[0])
            self._watch_modules(self._leave_modules is not None or self._death is not None)
        return self._training

    def _note_off(self, reason: str) -> None:
        if self._training is not None:
            self._training.log.write({"off": reason})

    def _watch_modules(self, wanted: bool) -> None:
        # Any change after the job has begun to compile could make it compile again.
        if wanted and self._leave_modules is None and not guard.compiles:
            self._leave_modules = watch(torch.nn.Module, "__call__", self._enter, self._leave)
        elif not wanted and self._leave_modules is not None and not guard.compiles:
            self._leave_modules()
            self._leave_modules = None
        if self._training is not None:
            self._training.watches_modules = wanted and self._leave_modules is not None

    def _before_compile(self, arguments: Arguments) -> None:
        args, kwargs = arguments
        target = args[0] if args else kwargs.get("model")
        # A compiled function leaves the modules around it to be seen.
        if isinstance(getattr(target, "__self__", target), torch.nn.Module) and self._leave_modules:
            self._leave_modules()
            self._leave_modules = None
            self._watch_modules(False)
        guard.hide_from_compiler()

    def _enter(self, arguments: Arguments) -> Any:
        training = None if self._fetching == threading.get_ident() else self._started()
        return training.modules.enter(arguments) if training and training.watches_modules else None

    def _leave(self, calls: Any, result: Any) -> None:
        if self._training is not None:
            self._training.modules.leave(calls, result)

    def _before_reset(self, arguments: Arguments) -> None:
        self._feeds.pop(arguments[0][0], None)

    def _feed_of(self, arguments: Arguments) -> Feed:
        iterator = arguments[0][0]
        if iterator not in self._feeds:
            self._feeds[iterator] = Feed(getattr(iterator, "_in_order", True))
        return self._feeds[iterator]

    def _before_fetch(self, arguments: Arguments) -> Feed | None:
        if self._started() is None:
            return None
        self._fetching = threading.get_ident()
        return self._feed_of(arguments)

    def _after_fetch(self, feed: Feed, batch: Any) -> None:
        self._fetching = None
        feed.fetched(batch)
        if self._training is not None:
            self._training.reporter.stacks.moved()
            if torch.is_grad_enabled():
                self._training.feed = feed

    def _before_backward(self, arguments: Arguments) -> Training | None:
        training = self._started()
        return training if training and training.before_backward(arguments) else None

    def _after_backward(self, training: Training, result: Any) -> None:
        training.after_backward(failed=result is FAILED)

    def _after_scale(self, loss: Any, result: Any) -> None:
        training = self._started()
        if training is not None:
            training.scaled(loss, result)

    def _before_scaler_step(self, arguments: Arguments) -> tuple[Any, int] | None:
        (scaler, *args), kwargs = arguments
        if self._training is None or not scaler.is_enabled():
            return None
        return args[0] if args else kwargs["optimizer"], self._training.steps

    def _after_scaler_step(self, noted: tuple[Any, int], result: Any) -> None:
        if self._training is not None and result is not FAILED:
            self._training.after_scaler_step(*noted)

    def _before_step(self, optimizer: Any, _args: Any, _kwargs: Any) -> None:
        if self._training is not None:
            self._training.before_step(optimizer)

    def _after_step(self, optimizer: Any, _args: Any, _kwargs: Any) -> None:
        training = self._training
        if training is None:
            return
        training.after_step(optimizer)
        if self._death is not None:
            self._watch_modules(self._death.is_near(training.updates + 1, training.resumed_at))

    def _after_format(self, training: Training, text: Any) -> None:
        if is_about_loss(text):
            training.reporter.echoes.heard(text, training.moment())

    def _before_write(self, arguments: Arguments) -> None:
        if self._training is not None and arguments[0]:
            self._after_format(self._training, arguments[0][0])


def install() -> None:
    settings = [os.environ.get(f"NANWATCH_PROBE{name}") for name in ("", "_LOGS", "_BATCHES")]
    level, log_folder, batch_folder = settings
    if not (level and log_folder and batch_folder):
        return
    if int(torch.__version__.split(".")[0]) < 2:
        guard.switch_off(f"it needs PyTorch 2.0 or later, not {torch.__version__}")
    guard.attempt(Probe(level, log_folder, batch_folder).install)
