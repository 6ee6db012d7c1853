"""The Gradio app, with one builder for each tab. Nothing outside this package imports Gradio."""
