"""Read tables as people save them, keep every cell as text, and write them back."""
