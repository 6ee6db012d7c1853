"""One builder for each tab of the page."""
