"""The Gradio page. All text of a user, a project or a model reaches it through escaping templates."""
