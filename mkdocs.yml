site_name: hearts-env
site_description: The card game Hearts as a bench for reinforcement learning
strict: true
use_directory_urls: false
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
hooks: [tools/site_pages.py]
not_in_nav: |
  /agents/
  /benchmarks/
  /train/
  /CITATION.cff.md

theme:
  name: material
  font: false # so that the site loads nothing from elsewhere
  palette: { primary: red, accent: red }
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]
markdown_extensions:
  - pymdownx.superfences
  - toc: { permalink: true }
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., agents, train]
          options:
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            line_length: 76
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            docstring_section_style: list
            # The signature beside them has the types, and arguments that another function shares are described there.
            docstring_options: { warn_missing_types: false, warn_unknown_params: false }

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - How to:
      - Train: training.md
      - Bring your own parts: plugins.md
      - Evaluate: evaluation.md
      - Report results: reporting.md
      - Use another library: integrations.md
      - Scale up: scaling.md
      - Find where an agent loses: diagnosis.md
      - Rate a slow agent: rating.md
      - Write your own loop: batches.md
      - Connect a program: programs.md
      - Use JAX: jax.md
      - Use a language model: language-models.md
      - Use a sequence model: sequence-models.md
      - Save and convert games: records.md
      - Play in a browser: table.md
      - Get advice: advice.md
  - How it works:
      - Rules: rules.md
      - The env: env.md
      - Agents: agents.md
      - Search: search.md
      - Training methods: methods.md
      - The champion: agents/hearts_agents/champion/README.md
      - Speed: speed.md
      - Architecture: architecture.md
  - Reference:
      - Glossary: glossary.md
      - Commands: reference/commands.md
      - Settings: reference/settings.md
      - Observations: reference/observations.md
      - hearts_env: reference/hearts_env.md
      - hearts_agents: reference/hearts_agents.md
      - hearts_train: reference/hearts_train.md
      - Results: reference/results.md
      - The run folder: reference/run-folder.md
      - Limits: reference/limits.md
      - Changelog: CHANGELOG.md
  - Notebooks:
      - notebooks/1_tour_of_the_env.ipynb.md
      - notebooks/2_train_and_read_the_curves.ipynb.md
      - notebooks/3_evaluate_and_compare.ipynb.md
      - notebooks/4_bring_your_own.ipynb.md
