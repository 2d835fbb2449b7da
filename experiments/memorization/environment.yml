channels: [conda-forge]
dependencies:
  - python=3.13
  - pip
  - pytorch=2.14.1=cpu*
  - transformers=5.9.0
  - gguf=0.17.1
  - llama.cpp=9222=cpu*
