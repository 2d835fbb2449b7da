USER root
COPY . /reference
WORKDIR /reference
CMD ["./mirrorfuzz", "serve", "suite", "--oracle", "oracle.wasm", "--socket", "/run/reference/socket", "--query-log", "queries.jsonl"]
