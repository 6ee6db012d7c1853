"""The command line and the web page. Both call the same functions in the layers below."""
