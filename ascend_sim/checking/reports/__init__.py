"""A check's result as JSON, JUnit XML and HTML. Each module's `render` gives text to be written as UTF-8."""
