#!/usr/bin/env bash
# Serves checkpoints from the hub to the stock clients of OpenAI, Cohere and TEI, and to a browser.
# SCREENSHOTS names a folder in which to keep a picture of each page.
set -euo pipefail
# shellcheck source=.ci/tools.bash
source .ci/tools.bash

readonly clients=$PWD/host/serve/testdata python=$tools/clients/bin/python go_sdk=github.com/openai/openai-go/v3@v3.111.0
readonly chat=HuggingFaceTB/SmolLM2-135M-Instruct
readonly models=(
  "hf://$chat" hf://sentence-transformers/all-MiniLM-L6-v2 hf://cross-encoder/ms-marco-MiniLM-L6-v2 hf://openai/whisper-tiny
  sentiment=hf://distilbert/distilbert-base-uncased-finetuned-sst-2-english names=hf://dslim/bert-base-NER hf://microsoft/resnet-50
)
scratch=$(mktemp -d)
server=
trap '[[ -z $server ]] || { kill "$server"; tail -n 20 "$scratch/log"; }; rm -rf "$scratch"' EXIT
export PYTHONDONTWRITEBYTECODE=1 HF_HUB_DISABLE_TELEMETRY=1

# The SDK is no dependency of Tenon, so it gets a module of its own. It is large, and optimising it takes minutes.
build_go_client() (
  mkdir "$scratch/go" && cd "$scratch/go" && cp "$clients/with_openai.go" .
  go mod init client 2> /dev/null && go get "$go_sdk" 2> /dev/null
  go build -gcflags='github.com/openai/...=-N -l -dwarf=false' -o ../go-client .
)

installs=()
apt_install chromium espeak-ng & installs+=($!)
python_env clients .ci/clients-requirements.txt & installs+=($!)
build_go_client & installs+=($!)
go build -o "$scratch/tenon" ./cmd/tenon
"$scratch/tenon" fetch "${models[@]#*=}"
for install in "${installs[@]}"; do wait "$install"; done

cd "$scratch"
echo "$RANDOM$RANDOM" > token
espeak-ng -s 130 -w speech.wav "Hello, how are you today?"
"$python" "$clients/tool_model.py" "$chat" tools
touch log
./tenon serve "${models[@]}" tools "$OLDPWD/examples/digits/digits.onnx" --http 0 --grpc off --token-file token 2> log &
server=$!
until [[ $(< log) =~ msg=serving\ http=([^ ]+) ]]; do
  kill -0 "$server"
  sleep 0.1
done
readonly url=http://${BASH_REMATCH[1]}
TOKEN=$(< token)
export TOKEN

"$python" "$clients/with_sdks.py" "$url"
OPENAI_BASE_URL=$url/v1 OPENAI_API_KEY=$TOKEN ./go-client
"$python" "$clients/try_in_browser.py" "$url" "${SCREENSHOTS:-.}"

kill -TERM "$server"
wait "$server"
server=
grep --quiet 'msg=request .*route="POST /v1/chat/completions" status=200' log
if grep -iE 'not warmed|level=(warn|error)|france|kitten' log; then
  echo "the log has a fault or a user's text" && exit 1
fi
