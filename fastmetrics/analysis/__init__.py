"""The stages between `read` and `describe`. The API, the commands, the report and the adapters all call these."""
