"""The `skulens webhooks` commands."""

import json
import time
from typing import Annotated, Literal

import typer

from skulens.cli.client import Client, Failure, Json, segment, without_none
from skulens.cli.commands import listing_group
from skulens.cli.options import AsJson, Id, Yes
from skulens.cli.output import counted, print_json, print_list, print_table, say, short_time, warn
from skulens.core import limits

_EVENT_HELP = "scan.succeeded, scan.failed, job.succeeded, job.failed or job.cancelled. May be repeated."
_DISABLED = {
    "admin": "disabled",
    "gone": "disabled: its receiver answered 410",
    "backlog": "disabled: too many undelivered events",
}
_TEST_SECONDS = 2 * limits.WEBHOOK_SECONDS
_POLL_SECONDS = 0.2

DeliveryId = Annotated[str, typer.Argument(metavar="DELIVERY")]

webhooks = listing_group("Tell other services when a scan or a job ends.")


@webhooks.api_command("list")
def list_webhooks(client: Client, as_json: AsJson = False) -> None:
    """List webhooks, without their secrets."""
    found = client.items("/v1/webhooks")
    rows = ((w["id"], w["url"], ", ".join(w["events"]), _state(w), w["pending"], w["failed"]) for w in found)
    advice = "There are no webhooks. Make one with `skulens webhooks create RECEIVER_URL`."
    print_list(found, ("Id", "URL", "Events", "State", "Pending", "Failed"), rows, as_json=as_json, if_empty=advice)


@webhooks.api_command()
def create(
    client: Client,
    receiver: Annotated[str, typer.Argument(metavar="RECEIVER_URL", help="Where events are posted.")],
    event: Annotated[list[str] | None, typer.Option(metavar="TYPE", help=_EVENT_HELP, show_default="all")] = None,
    as_json: AsJson = False,
) -> None:
    """Create a webhook, and print its secret."""
    created = client.call("POST", "/v1/webhooks", json=without_none(url=receiver, events=event))
    _print_secret(created, f"Created {created['id']}. Its secret is shown this once:", as_json=as_json)


@webhooks.api_command()
def change(
    client: Client,
    webhook_id: Id,
    receiver: Annotated[str | None, typer.Option(metavar="RECEIVER_URL", help="Where events are posted.")] = None,
    event: Annotated[list[str] | None, typer.Option(metavar="TYPE", help=_EVENT_HELP)] = None,
) -> None:
    """Change a webhook's URL, or the events that it is sent."""
    if receiver is None and not event:
        raise typer.BadParameter("Give --receiver, --event or both.")
    changed = client.call("PATCH", _route(webhook_id), json=without_none(url=receiver, events=event))
    say(f"{webhook_id} is for {', '.join(changed['events'])} at {changed['url']}, and is {_state(changed)}.")


@webhooks.api_command()
def disable(client: Client, webhook_id: Id) -> None:
    """Stop a webhook. It gets no new events, and its pending ones wait."""
    client.call("PATCH", _route(webhook_id), json={"enabled": False})
    say(f"{webhook_id} is disabled. Events that happen until it is enabled are not kept for it.")


@webhooks.api_command()
def enable(client: Client, webhook_id: Id) -> None:
    """Start a disabled webhook again."""
    changed = client.call("PATCH", _route(webhook_id), json={"enabled": True})
    say(f"{webhook_id} is enabled, with {counted(changed['pending'], 'pending event')}.")


@webhooks.api_command()
def rotate(
    client: Client,
    webhook_id: Id,
    overlap_hours: Annotated[int, typer.Option(min=0, help="For how long the old secret signs too.")] = 24,
    as_json: AsJson = False,
) -> None:
    """Give a webhook a new secret, and print it."""
    changed = client.call("POST", f"{_route(webhook_id)}/secret", json={"overlap_hours": overlap_hours})
    until = changed["old_secret_ends_at"]
    old = f"signs too until {short_time(until)} UTC" if until else "signs nothing more"
    _print_secret(changed, f"The old secret {old}. The new one is shown this once:", as_json=as_json)


@webhooks.api_command()
def test(client: Client, webhook_id: Id) -> None:
    """Send a test event, and say how the receiver answered."""
    delivery = client.call("POST", f"{_route(webhook_id)}/test")
    deadline = time.monotonic() + _TEST_SECONDS
    while not delivery["attempts"]:
        if time.monotonic() > deadline:
            raise Failure(f"{delivery['id']} still waits. See `skulens webhooks deliveries {webhook_id}`.")
        time.sleep(_POLL_SECONDS)
        delivery = client.call("GET", _route(webhook_id, delivery["id"]))
    attempt = delivery["attempts"][-1]
    if attempt["error"]:
        raise Failure(f"{delivery['id']} is not delivered, and stays pending. {_outcome(attempt)}")
    say(f"Delivered in {attempt['seconds']:.2f} s. {_outcome(attempt)}")


@webhooks.api_command()
def deliveries(
    client: Client,
    webhook_id: Id,
    state: Annotated[Literal["pending", "delivered", "failed"] | None, typer.Option()] = None,
    about: Annotated[str | None, typer.Option(metavar="ID", help="Only those of this scan or job.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=limits.PAGE_ITEMS, help="How many to list.")] = 50,
    as_json: AsJson = False,
) -> None:
    """List a webhook's newest deliveries."""
    query = without_none(state=state, about=about, limit=limit)
    page = client.call("GET", f"{_route(webhook_id)}/deliveries", params=query)
    headers = ("Id", "Created", "Event", "About", "State", "Last attempt")
    print_list(page["items"], headers, map(_row, page["items"]), as_json=as_json, if_empty="There are none.")
    if page["next"]:
        warn("There are older ones too. Raise --limit, or choose with --state or --about.")


@webhooks.api_command()
def show(client: Client, webhook_id: Id, delivery_id: DeliveryId, as_json: AsJson = False) -> None:
    """Show a delivery's event and its attempts."""
    delivery = client.call("GET", _route(webhook_id, delivery_id))
    if as_json:
        print_json(delivery)
        return
    due = f", and due at {short_time(delivery['next_attempt_at'])} UTC" if delivery["next_attempt_at"] else ""
    say(f"{delivery['id']} ({delivery['message_id']}): {delivery['state']}{due}.")
    say(json.dumps(delivery["event"], ensure_ascii=False))
    if attempts := delivery["attempts"]:
        rows = ((short_time(each["at"]), f"{each['seconds']:.2f}", _outcome(each)) for each in attempts)
        print_table(("Attempt", "Seconds", "Outcome"), rows)


@webhooks.api_command()
def retry(
    client: Client,
    webhook_id: Id,
    delivery_id: Annotated[str | None, typer.Argument(metavar="[DELIVERY]", show_default="all undelivered")] = None,
) -> None:
    """Send one delivery again, or all that are pending or have failed."""
    answer = client.call("POST", f"{_route(webhook_id, delivery_id)}/retry")
    say(f"Queued {delivery_id or counted(answer['deliveries'], 'event')} again.")


@webhooks.api_command()
def discard(client: Client, webhook_id: Id, delivery_id: DeliveryId) -> None:
    """Delete one delivery, such as one that the receiver will never accept."""
    client.call("DELETE", _route(webhook_id, delivery_id))
    say(f"Deleted {delivery_id}.")


@webhooks.api_command()
def delete(client: Client, webhook_id: Id, yes: Yes = False) -> None:
    """Delete a webhook with its log. It asks first if any events are undelivered."""
    webhook = client.call("GET", _route(webhook_id))
    undelivered = webhook["pending"] + webhook["failed"]
    if undelivered and not yes:
        typer.confirm(f"Delete {webhook['id']} with {counted(undelivered, 'undelivered event')}?", abort=True)
    client.call("DELETE", _route(webhook_id))
    say(f"Deleted {webhook_id}.")


def _route(webhook_id: str, delivery_id: str | None = None) -> str:
    return f"/v1/webhooks/{segment(webhook_id)}" + (
        "" if delivery_id is None else f"/deliveries/{segment(delivery_id)}"
    )


def _print_secret(webhook: Json, message: str, *, as_json: bool) -> None:
    """Print a webhook as JSON, or else its secret alone on standard output, so that a script can capture it."""
    if as_json:
        print_json(webhook)
    else:
        warn(message)
        say(webhook["secret"])


def _state(webhook: Json) -> str:
    if webhook["disabled_reason"]:
        return _DISABLED[webhook["disabled_reason"]]
    return f"throttled until {short_time(webhook['throttled_until'])} UTC" if webhook["throttled_until"] else "enabled"


def _outcome(attempt: Json) -> str:
    """Describe how an attempt ended, with the start of the receiver's refusal."""
    outcome = attempt["error"]["detail"] if attempt["error"] else f"The receiver answered {attempt['status']}."
    return f"{outcome} It said: {attempt['response']}" if attempt["response"] else outcome


def _row(delivery: Json) -> tuple[str, ...]:
    event, attempts = delivery["event"], delivery["attempts"]
    last = _outcome(attempts[-1] | {"response": None}) if attempts else ""
    return delivery["id"], short_time(event["timestamp"]), event["type"], event["data"]["id"], delivery["state"], last
