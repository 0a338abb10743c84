"""Gives the page of commands their options, from what `--help` prints."""

from typer.testing import CliRunner

from fastmetrics.cli.app import COMMANDS, app


def help_of(command):
    return CliRunner().invoke(app, [command, "--help"], prog_name="fastmetrics").output


def define_env(env):
    @env.macro
    def options_of_commands():
        return "\n".join(f"### {command}\n\n```text\n{help_of(command)}```\n" for command in COMMANDS)
