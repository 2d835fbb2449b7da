#!/usr/bin/env bash
# Screens a program with a small model before and after fine-tuning on it, and another as a control.
# See docs/contamination.md. A run that is stopped goes on where it left off.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
work=${1:?usage: run.sh WORK_FOLDER}
mirrorfuzz=$(realpath "$(command -v "${MIRRORFUZZ:-mirrorfuzz}")")
threads=${THREADS:-1}
port=${PORT:-8471}
export OMP_NUM_THREADS=$threads MKL_NUM_THREADS=$threads

model=HuggingFaceTB/SmolLM2-135M-Instruct
taught=mccabe-0.7.0
untouched=jsonpatch-1.33
baselines=(pycodestyle-2.12.1 pyflakes-3.2.0 sqlparse-0.5.3)

# Serves NAME.gguf in 8 bits, in place of the model that was being served.
serve() {
    stop
    llama-quantize "$1.gguf" q8.gguf Q8_0 "$threads" >server.log 2>&1 || { cat server.log; exit 1; }
    llama-server --model q8.gguf --alias "$1" --host 127.0.0.1 --port "$port" --threads "$threads" \
        --parallel 4 --ctx-size 4096 >server.log 2>&1 &
    server=$!
    until grep -q 'listening on' server.log; do
        kill -0 "$server" 2>/dev/null || { cat server.log; exit 1; }
        sleep 0.5
    done
}

server=
stop() {
    [ -z "$server" ] || { kill "$server" && wait "$server"; } 2>/dev/null || true
}
trap stop EXIT

# Screens PROGRAM with the model NAME, and then replays the answers for the JSON and the page.
screen() {
    local audit=(env -u OPENAI_API_KEY "$mirrorfuzz" audit target "$2" --baseline "${baselines[@]}"
        --model "$1" --api openai --base-url "http://127.0.0.1:$port/v1" --answers answers.jsonl
        --functions 6 --min-lines 10 --max-lines 25 --max-tokens 200)
    # 1 and 3 are verdicts, and not failures.
    "${audit[@]}" || [ $? != 2 ]
    "${audit[@]}" --offline --force -o "$1-$2.json" --html "$1-$2.html" >/dev/null || [ $? != 2 ]
}

mkdir -p "$work"
cd "$work"
for program in $taught $untouched "${baselines[@]}"; do
    [ -d "$program" ] || python -m pip install --quiet --no-deps --no-compile \
        --target "$program" "${program%-*}==${program##*-}"
done
[ -f published.gguf ] || python "$here/to_gguf.py" $model published.gguf
[ -d tuned ] || python "$here/fine_tune.py" $model $taught tuned ${PAUSE_AFTER:+--seconds "$PAUSE_AFTER"}
[ -f tuned.gguf ] || python "$here/to_gguf.py" tuned tuned.gguf

serve tuned
screen tuned $taught
screen tuned $untouched
serve published
screen published $taught
