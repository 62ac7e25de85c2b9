"""The gateway through which every model call goes.

A call passes these steps in order: the privacy check, the reply cache, the fit to the context, the budget, the provider
with retries, and the parsing of the reply. It leaves an `Exchange` for each attempt that may have been paid for, and
one `CallRecord` for the call as a whole. "Room" is the number of tokens added to a request's cap for the model's
thinking.
"""

import contextlib
import dataclasses
import functools
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeAlias, TypeVar

from storyproof.core.progress import OnProgress, Progress, silent
from storyproof.core.retries import RetryPolicy
from storyproof.errors import BudgetError, ModelError
from storyproof.models import choices, http, prices, privacy, prompt_cache, thinking
from storyproof.models.attempt import POLL_SECONDS, run_attempt
from storyproof.models.budget import Budget
from storyproof.models.cache import CachedReply, ReplyCache, cache_key
from storyproof.models.catalogue import NullProvider, make_provider, no_model
from storyproof.models.completions import parse_completion, usage_of
from storyproof.models.provider import Completion, Outage, Provider
from storyproof.models.request import (
    CallRecord,
    ContextOverflow,
    DryRun,
    Exchange,
    ModelInfo,
    PlannedCall,
    Reply,
    Request,
    TruncatedReply,
    UnusableReply,
    Usage,
)
from storyproof.settings.models import ModelSettings

Failure: TypeAlias = ModelError | BudgetError
OnToken: TypeAlias = Callable[[str], None]

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_MOST_CHARACTERS_PER_TOKEN = 64
# These failures come before any work, so they cost nothing.
_FREE_FAILURES = {
    "model_key_refused",
    "unknown_model",
    "model_out_of_credit",
    "model_request_refused",
    "model_refused",
    "context_overflow",
}


@dataclasses.dataclass(frozen=True)
class _PendingCall:
    """A request on its way to the provider. `on_begin` is called whenever the model is seen to be at work."""

    request: Request
    options: tuple[str, ...]
    on_token: OnToken | None
    on_begin: Callable[[], None]


@dataclasses.dataclass(frozen=True)
class _RawAnswer:
    """A completion that is yet to be parsed, with what it cost and the room for thinking that it was given."""

    completion: Completion
    usage: Usage
    room: int


@contextlib.contextmanager
def open_gateway(
    settings: ModelSettings,
    *,
    model: str | None = None,
    cache_dir: Path | None = None,
    budget: Budget | None = None,
    on_progress: OnProgress = silent,
    dry_run: bool = False,
) -> Iterator["Gateway"]:
    """Open the gateway to a model, by default that of the settings.

    Nothing is loaded or contacted before the first call that the cache cannot answer.
    """
    name = settings.model if model is None else model
    provider = make_provider(name, settings, on_progress, keep_prefixes=cache_dir is not None)
    gateway = Gateway(provider, cache_dir=cache_dir, budget=budget, on_progress=on_progress, dry_run=dry_run)
    with contextlib.closing(gateway):
        yield gateway


class Gateway:
    """Asks one model, under a budget. It is safe to call from many threads."""

    def __init__(
        self,
        provider: Provider,
        *,
        cache_dir: Path | None = None,
        budget: Budget | None = None,
        on_progress: OnProgress = silent,
        dry_run: bool = False,
    ) -> None:
        if not dry_run:
            privacy.require_allowed(provider)
        self.name = provider.name
        self.enabled = not isinstance(provider, NullProvider)
        self.budget = budget or Budget(provider.settings.max_cost_usd, provider.settings.max_seconds)
        self._provider = provider
        self._identity = provider.identity()
        self._cache = ReplyCache(cache_dir)
        self._on_progress = on_progress
        self._dry_run = dry_run
        self._info: ModelInfo | None = None
        self._exchanges: list[Exchange] = []
        self._planned: list[PlannedCall] = []
        self._call_records: list[CallRecord] = []
        self._records_lock = threading.Lock()
        self._closed = False
        self._connecting = threading.RLock()
        self._request_locks: dict[str, threading.Lock] = {}
        self._prefix_gate = prompt_cache.PrefixGate(self._raise_if_stopped)
        self._parallel_calls = threading.Semaphore(provider.settings.parallel)

    @property
    def info(self) -> ModelInfo:
        """The model's size and context. The first use may contact the provider."""
        with self._connecting:
            if self._info is None:
                self._info = self._provider.expected_info() if self._dry_run else self._describe()
            return self._info

    @property
    def described(self) -> ModelInfo | None:
        """`info` if it is known already, else None. This contacts nobody."""
        return self._info

    @property
    def usage(self) -> Usage:
        """The tokens, cost and time of all calls so far."""
        return sum((exchange.reply.usage for exchange in self.transcript), Usage())

    @property
    def transcript(self) -> tuple[Exchange, ...]:
        """Each request so far with what came of it, including cached replies."""
        return tuple(self._exchanges)

    @property
    def planned(self) -> tuple[PlannedCall, ...]:
        """The calls that a dry run would have made."""
        return tuple(self._planned)

    def ask(self, request: Request, on_token: OnToken | None = None) -> Reply:
        """Return the model's reply to a request.

        `on_token` gets the raw text as it arrives. A reply that breaks off after it has begun is not retried.
        """
        return self._call_and_record(request, (), on_token)

    def choose(self, request: Request, options: Sequence[str]) -> dict[str, float]:
        """Ask a closed question. The probabilities add up to 1, and are 0 or 1 where the provider gives none."""
        if not options or len(set(options)) < len(options) or not all(option.strip() for option in options):
            raise ValueError("options must be distinct labels, and there must be at least one")
        return dict(self._call_and_record(request, tuple(options), None).data)

    def ask_many(self, requests: Iterable[Request]) -> list[Reply | Failure]:
        """Ask in parallel, and return the reply or the failure of each request, in order."""
        return self._map_in_parallel(self.ask, requests)

    def choose_many(self, questions: Iterable[tuple[Request, Sequence[str]]]) -> list[dict[str, float] | Failure]:
        """Ask closed questions in parallel, and return the probabilities or the failure of each, in order."""
        return self._map_in_parallel(lambda pending: self.choose(*pending), questions)

    def reject(self, about: str = "", text: str | None = None) -> None:
        """Record that a reply failed the caller's own checks: the latest on a subject, or the one with `text`."""
        with self._records_lock:
            for index, record in reversed(list(enumerate(self._call_records))):
                if record.request.about == about and text in (None, record.text):
                    self._call_records[index] = dataclasses.replace(record, error=record.error or "reply_rejected")
                    return

    def take_call_records(self, story: str = "") -> list[CallRecord]:
        """Remove and return the records of the calls about a story or about no story. By default, take all."""

        def is_wanted(record: CallRecord) -> bool:
            about = record.request.about
            return not (story and about) or story in (about, about.rpartition("/")[0])

        with self._records_lock:
            taken = list(filter(is_wanted, self._call_records))
            self._call_records = [record for record in self._call_records if not is_wanted(record)]
        return taken

    def close(self) -> None:
        """Cancel the calls under way, and release the provider."""
        self._closed = True
        with self._connecting:
            self._provider.close()

    def _describe(self) -> ModelInfo:
        try:
            info = self._call_with_retries(self._provider.describe)
            privacy.require_allowed(self._provider)  # a local server may have turned out to be a relay
        except ModelError as error:
            self._record_call(CallRecord(Request(""), error=error.code, answered=False))
            raise
        return info

    def _record_call(self, record: CallRecord) -> None:
        with self._records_lock:
            self._call_records.append(record)

    def _call_and_record(self, request: Request, options: tuple[str, ...], on_token: OnToken | None) -> Reply:
        if not self.enabled:
            raise no_model()
        try:
            reply = self._get_reply(request, options, on_token)
        except UnusableReply as error:
            self._record_call(CallRecord(request, error.text, error.code))
            raise
        except ModelError as error:
            if self._info and not isinstance(error, DryRun):  # a failure to describe the model has its own receipt
                self._record_call(CallRecord(request, error=error.code, answered=False))
            raise
        self._record_call(CallRecord(request, reply.text, closed=bool(options), cached=reply.cached))
        return reply

    def _get_reply(self, request: Request, options: tuple[str, ...], on_token: OnToken | None) -> Reply:
        """Return the cached reply, or else ask the provider and cache its reply."""
        self._raise_if_stopped()
        key = cache_key(self._identity, request, options)
        with self._request_locks.setdefault(
            key, threading.Lock()
        ):  # twins wait for the first, then find it in the cache
            if cached := self._cache.get(key):
                with contextlib.suppress(UnusableReply):
                    return self._replay_cached(request, options, cached, on_token)
            sent = choices.restrict_to_options(request, options, self.info) if options else request
            if self._dry_run:
                raise self._plan_call(sent)
            spare = self._require_fit(sent)
            prefix = prompt_cache.prefix_key(sent) if self._provider.caches_prefixes else ""
            with self._prefix_gate.wait_for_prefix(prefix) as on_begin, self._parallel_calls:
                completion, reply = self._complete(_PendingCall(sent, options, on_token, on_begin), spare)
            if reply.text.strip():
                timings = {"seconds": reply.usage.seconds, "cpu_seconds": reply.usage.cpu_seconds}
                self._cache.put(key, CachedReply(text=completion.text, steps=completion.steps, **timings))
            return reply

    def _replay_cached(
        self, request: Request, options: tuple[str, ...], hit: CachedReply, on_token: OnToken | None
    ) -> Reply:
        usage = Usage(cached_calls=1, saved_seconds=hit.seconds, saved_cpu_seconds=hit.cpu_seconds)
        reply = dataclasses.replace(
            parse_completion(request, options, Completion(hit.text, steps=hit.steps), usage), cached=True
        )
        self._exchanges.append(Exchange(self.name, request, options, reply))
        if on_token:
            on_token(hit.text)
        return reply

    def _plan_call(self, request: Request) -> DryRun:
        """Note what a dry run would send, and return the error that takes the place of a reply."""
        where = self._provider.destination
        allowed = privacy.is_allowed(self._provider)
        ceiling = prices.worst_case_cost(self._provider, thinking.with_room(request, self._thinking_room(request)))
        call = PlannedCall(self.name, where.address, where.leaves_machine, allowed, ceiling, request)
        if call not in self._planned:
            self._planned.append(call)
        return DryRun("dry_run", f"this is a dry run, so {self.name} was not asked")

    def _require_fit(self, request: Request) -> int:
        """Raise unless the request and its answer fit the context. Return the tokens that are surely left over."""
        context = self.info.context
        size = sum(len(message["content"]) for message in request.messages()) // _MOST_CHARACTERS_PER_TOKEN
        if size + request.max_tokens <= context:  # otherwise it is not worth loading a model to count
            with self._connecting:
                self._raise_if_stopped()
                self._provider.connect(self._raise_if_stopped)
            size = self._provider.count_tokens(request)
        if size + request.max_tokens > context:
            raise http.overflow_error(
                f"a request of at least {size} tokens and a reply of up to {request.max_tokens} do not fit "
                f"the {context} tokens of {self.name}"
            )
        return max(context - request.max_tokens - size * 3 // 2, 0)  # the size is a low guess

    def _thinking_room(self, request: Request, spare: int | None = None) -> int:
        """Return the tokens to add for thinking, as far as the context has `spare` and the budget covers them."""
        if not self._provider.thinks or (request.grammar and self.info.supports_grammar):
            return 0
        room = thinking.full_room(self._provider.settings)
        # A hosted model's context may be only a guess, and it refuses at no cost what does not fit.
        if spare is not None and self.info.local:
            room = min(room, spare)
        while thinking.halve_room(room) and not self._is_covered(thinking.with_room(request, room)):
            room = thinking.halve_room(room)
        return room

    def _is_covered(self, request: Request) -> bool:
        return self.budget.covers(prices.worst_case_cost(self._provider, request) or 0.0)

    def _complete(self, pending: _PendingCall, spare: int) -> tuple[Completion, Reply]:
        """Get a usable reply. A model that turns out to think, and ran out of tokens for it, is asked once more."""
        room = self._thinking_room(pending.request, spare)
        answer = self._send_fitting(pending, room)
        if has_thought := thinking.shows_thinking(answer.completion):
            self._provider.thinks = True
        try:
            return answer.completion, self._parse_and_log(pending, answer)
        except TruncatedReply:
            was_shown = pending.on_token and answer.completion.text  # the caller would see the text twice
            if room or was_shown or not has_thought or not (room := self._thinking_room(pending.request, spare)):
                raise
        answer = self._send_fitting(pending, room)
        return answer.completion, self._parse_and_log(pending, answer)

    def _send_fitting(self, pending: _PendingCall, room: int) -> _RawAnswer:
        """Send with retries, halving the room for thinking while the provider finds the cap too large."""
        while True:
            try:
                return self._call_with_retries(functools.partial(self._send, pending, room))
            except ModelError as error:
                if not room or not thinking.is_cap_too_large(error):
                    raise
                room = thinking.halve_room(room)

    def _send(self, pending: _PendingCall, room: int) -> _RawAnswer:
        """Make one attempt, with its worst-case cost reserved beforehand."""
        request, options, on_token = pending.request, pending.options, pending.on_token
        sent = thinking.with_room(request, room)
        ceiling = prices.worst_case_cost(self._provider, sent)
        if ceiling is None and self.budget.max_cost_usd is not None:
            raise BudgetError(
                "price_unknown",
                f"the price of {self.name} is unknown, so the cost limit cannot be kept; give input and output, "
                f'in dollars per million tokens, under [models.prices."{self.name}"]',
            )
        received: list[str] = []

        def receive(text: str) -> None:
            pending.on_begin()
            received.append(text)
            if on_token and text:
                on_token(text)

        reserved = ceiling or 0.0
        self._raise_if_stopped()
        self.budget.reserve(reserved)
        charge: float | None = reserved
        started = time.monotonic()
        try:
            done = run_attempt(
                self._provider, sent, wants_probabilities=bool(options), on_token=receive, check=self._raise_if_stopped
            )
            charge = prices.cost_of_completion(self._provider, done)
        except (ModelError, BudgetError) as error:
            billable = error.billable if isinstance(error, Outage) else error.code not in _FREE_FAILURES
            if not billable and not received:
                charge = 0.0
                raise
            usage = Usage(1, 0, None, None, prices.cost(self._provider, None), time.monotonic() - started)
            self._exchanges.append(
                Exchange(self.name, request, options, Reply("".join(received), None, usage), error.code)
            )
            if on_token and any(received) and isinstance(error, Outage):
                raise ModelError(error.code, error.message) from error
            raise
        finally:
            self.budget.settle(reserved, charge)
        return _RawAnswer(done, usage_of(self._provider, done, charge, time.monotonic() - started), room)

    def _parse_and_log(self, pending: _PendingCall, answer: _RawAnswer) -> Reply:
        """Parse a completion, and add it to the transcript whether or not it is usable."""
        request, options, completion, usage = pending.request, pending.options, answer.completion, answer.usage
        try:
            reply = parse_completion(request, options, completion, usage, answer.room)
        except UnusableReply as error:
            usage = dataclasses.replace(usage, unusable_calls=1, truncated_calls=int(isinstance(error, TruncatedReply)))
            raw = Reply(completion.text, None, usage, completion.stop_reason)
            self._exchanges.append(Exchange(self.name, request, options, raw, error.code))
            raise
        self._exchanges.append(Exchange(self.name, request, options, reply))
        return reply

    def _call_with_retries(self, action: Callable[[], _Result]) -> _Result:
        policy = RetryPolicy(self._provider.settings.retries)
        try:
            return policy.run(action, self._pause)
        except Outage as outage:
            if not policy.is_too_long(outage):
                raise
            message = f"{outage.message}: it asks for a wait of {outage.retry_after:.0f} s"
            raise ModelError(outage.code, message) from outage

    def _pause(self, seconds: float) -> None:
        self._on_progress(Progress(f"Waiting to try {self.name} again"))
        resume = time.monotonic() + seconds
        while time.monotonic() < resume:
            self._raise_if_stopped()
            time.sleep(POLL_SECONDS)

    def _map_in_parallel(self, ask: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result | Failure]:
        """Return each item's result or failure, in order. Once the provider has failed, the rest are not tried."""
        fatal: list[ModelError] = []

        def outcome(item: _Item) -> _Result | Failure:
            if fatal:
                return fatal[0]
            try:
                return ask(item)
            except (UnusableReply, ContextOverflow, DryRun, BudgetError) as error:
                return error
            except ModelError as error:
                if error.code not in ("model_request_refused", "model_timeout"):
                    fatal.append(error)
                return error

        pool = ThreadPoolExecutor(self._provider.settings.parallel, "model queue")
        try:
            return list(pool.map(outcome, items))
        except BaseException:
            self._closed = True  # Ctrl-C reaches only this thread; the others must stop too
            raise
        finally:
            pool.shutdown(cancel_futures=True)

    def _raise_if_stopped(self) -> None:
        if self._closed:
            raise BudgetError("cancelled", "the work was cancelled")
        self.budget.check()
