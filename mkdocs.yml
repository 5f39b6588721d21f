site_name: dtframework
site_description: Single decision trees, grown from swappable strategies
strict: true

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]

hooks: [docs/api/entries.py]
exclude_docs: "*.py"

extra:
  polyfills: [assets/iframe-worker.js]

plugins:
  - search:
      separator: '[\s\-.,:()_]+'
  - offline
  - mkdocstrings:
      handlers:
        python:
          paths: [., plugins/*]
          options:
            docstring_style: google
            filters: ["!^_"]
            members_order: source
            separate_signature: true
            show_object_full_path: true
            show_root_heading: true
            show_signature_annotations: true
            signature_crossrefs: true
            show_source: false

markdown_extensions:
  - admonition
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

validation:
  omitted_files: warn
  anchors: warn

nav:
  - Getting started: index.md
  - A credit tree: credit.md
  - Using trees:
      - Data and files: data.md
      - The default recipe: default.md
      - Weights and validation: validation.md
      - Algorithms: algorithms.md
      - Missing values: missing.md
      - Pruning: pruning.md
      - Constraints: constraints.md
      - Reading a tree: reading.md
      - Checking on new data: holdout.md
      - Pictures: pictures.md
      - Guided growth: guided.md
      - Assembling by hand: assembling.md
      - Many trees from one table: guides/boosting.md
      - Saving and exporting: saving.md
      - scikit-learn: sklearn.md
      - Data on a cluster: dask.md
      - Command line: cli.md
  - Extending:
      - Which hook for which idea: guides/index.md
      - From entropy to a tree: vegetation.md
      - Criteria: guides/criteria.md
      - Criteria that need the rows: guides/rows.md
      - Choosing the feature by a test: guides/selection.md
      - Splitters: guides/splitters.md
      - Stopping rules: guides/stopping.md
      - Missing-value policies: guides/missing.md
      - Pruners: guides/pruners.md
      - Constraints: guides/constraints.md
      - Node context: guides/context.md
      - Serializers: guides/serializers.md
      - Checking a strategy: testing.md
      - Publishing a plugin: guides/publishing.md
  - Inside:
      - Architecture: architecture.md
      - Performance and limits: performance.md
  - API reference:
      - dtframework: api/core.md
      - Strategies: api/strategies.md
      - Data: api/data.md
      - Views: api/views.md
      - The arrays behind a tree: api/nodes.md
      - Estimators, checks and kernels: api/tools.md
      - Plugins: api/plugins.md
      - Types in signatures: api/types.md
