site_name: DevAssist
site_description: Repairs a bug in a throwaway sandbox and proves the fix with your own tests.
strict: true

validation:
  omitted_files: warn
  not_found: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # The site fetches nothing from another host.
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

nav:
  - Overview: index.md
  - getting-started.md
  - Repairing:
      - commands.md
      - configuration.md
      - projects.md
      - toolchains.md
      - first-message.md
      - tools.md
      - proof.md
      - gates.md
      - safeguards.md
      - critic.md
      - models.md
      - model-slips.md
      - offline-repair.md
      - sandbox.md
      - images.md
      - guards.md
  - After a run:
      - runs.md
      - reports.md
      - memory.md
      - tracing.md
  - Beyond one terminal:
      - pipelines.md
      - batch.md
      - workers.md
      - web.md
  - Extending:
      - plugins.md
      - runners.md
      - events.md
  - Guarding your own agent:
      - The library: library.md
      - Its clients: library-clients.md
      - LangGraph: langgraph.md
      - OpenAI Agents SDK: openai-agents.md
  - The project:
      - architecture.md
      - walkthrough.md
      - performance.md
      - stability.md
      - releasing.md
