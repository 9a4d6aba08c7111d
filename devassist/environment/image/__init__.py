"""Building an image that holds a project's dependencies, for `--build-image`."""
