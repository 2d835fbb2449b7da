# A gate for a port in Rust, to copy to .github/workflows/fuzz.yml. Change what is under `env`.
name: Differential fuzzing

on:
  pull_request:
  schedule:
    - cron: "17 3 * * *"

permissions:
  contents: read

env:
  # Where you get mirrorfuzz from. A fixed commit keeps the search the same.
  MIRRORFUZZ_GIT: ${{ vars.MIRRORFUZZ_GIT }}
  MIRRORFUZZ_REV: ${{ vars.MIRRORFUZZ_REV }}
  ORACLE: /usr/bin/cut
  CANDIDATE: target/release/cut
  DOCS: fuzz/cut.1
  SEEDS: fuzz/seeds.jsonl

jobs:
  fuzz:
    # A fixed image, since its programs are the oracle.
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - id: tool
        uses: actions/cache@v4
        with:
          path: ~/.cargo/bin/mirrorfuzz
          key: mirrorfuzz-${{ env.MIRRORFUZZ_REV }}
      - if: steps.tool.outputs.cache-hit != 'true'
        run: cargo install --locked --git "$MIRRORFUZZ_GIT" --rev "$MIRRORFUZZ_REV" mirrorfuzz
      - run: cargo build --release

      # What a pull request did not change is not held against it.
      - if: github.event_name == 'pull_request'
        uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: base
      - if: github.event_name == 'pull_request'
        run: cargo build --release
        working-directory: base

      # The nightly campaign. Its findings and its corpus are run before any new case.
      - uses: actions/cache/restore@v4
        with:
          path: findings
          key: findings-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: findings-
      - name: Fuzz
        env:
          # A pull request gets a fixed seed and number of runs, so that trying again changes nothing.
          BUDGET: ${{ github.event_name == 'schedule' && '--time 45m' || '--seed 1 --runs 20000' }}
        run: |
          read -ra flags <<< "$BUDGET"
          if [ -d base ]; then flags+=(--base "base/$CANDIDATE"); fi
          mirrorfuzz fuzz "$ORACLE" "$CANDIDATE" -o findings --docs "$DOCS" --corpus "$SEEDS" "${flags[@]}" \
            --fail-on new --junit fuzz.xml --markdown "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() && github.event_name == 'schedule' }}
        uses: actions/cache/save@v4
        with:
          path: findings
          key: findings-${{ github.run_id }}-${{ github.run_attempt }}

      # To accept what it found, download this, run `mirrorfuzz known add findings --all`, and commit known.toml.
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: fuzz
          path: |
            findings
            fuzz.xml
