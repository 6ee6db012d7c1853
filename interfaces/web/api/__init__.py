"""The routes that the page's own scripts call."""
