"""A scan's compliance with its planogram, as text."""

from skulens.cli.client import Json
from skulens.cli.output import counted, say, short_time


def print_compliance(found: Json) -> None:
    """Print the score, what has been put right since the last scan, and what to do in walking order."""
    score = "no position could be judged" if found["score"] is None else f"{found['score']:.0%}"
    totals = found["totals"] | {"extra": len(found["extra"])}
    states = ", ".join(f"{count:,} {state.replace('_', ' ')}" for state, count in totals.items() if count)
    say(f"Against {found['planogram']}, version {found['version']}: {score} ({states}).")
    if since := found["since"]:
        names = found["names"]
        done = [
            f"{each['facings']} x {names.get(each['sku'], each['sku'])} in row {each['row']}"
            for each in since["put_right"]
        ]
        done += [f"{counted(since['fewer_extra'], 'extra product')} fewer"] if since["fewer_extra"] else []
        say(f"Put right since {since['scan']} of {short_time(since['taken_at'])}: {', '.join(done) or 'nothing'}.")
    say(*(f"{number:3}. {action['detail']}" for number, action in enumerate(found["actions"], 1)))
