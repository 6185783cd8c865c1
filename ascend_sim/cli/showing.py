"""`show`."""

import click

import ascend_sim as sim


@click.command(context_settings={"ignore_unknown_options": True})  # so that -1.5 is a number
@click.argument("words", nargs=-1, metavar="[TOPIC]...")
def show(words: tuple[str, ...]) -> None:
    """Decode a code or a scale word; list operators, suites and chips.

    \b
    show                      everything that can be listed
    show fixpipe              an operator's inputs, attributes, open questions and stages
    show hifloat8 0x2F        a code, field by field
    show e4m3 0.3             the code nearest to a number
    show e5m2                 a format, with every code of an 8-bit one
    show word 0x40403E998000  a 64-bit scale word, field by field
    show ascend910b           a chip or a TOML profile: each operator's types, and the guesses
    show questions            the open questions; `show divider` explains one
    show SET                  the cases of a vector set
    """
    click.echo(sim.show(*words))
