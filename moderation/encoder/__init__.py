"""From text to pooled states: XLM-R, its download, its forward pass and its hardware."""
