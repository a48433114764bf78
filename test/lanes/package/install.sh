#!/usr/bin/env bash
set -euo pipefail
checkout=$(cd "$(dirname "$0")/../../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset "${!FLEETMEM_@}"
export npm_config_audit=false npm_config_fund=false npm_config_prefer_offline=true npm_config_loglevel=error
cd "$checkout"

# Each install takes the checkout's SQLite addon as its prebuilt one. Compiling it would take minutes each time.
addon=$(node -p '`better-sqlite3-v${require("better-sqlite3/package.json").version}-node-v${process.versions.modules}-${process.platform}-${process.arch}.tar.gz`')
tar -czf "$work/$addon" -C node_modules/better-sqlite3 build/Release/better_sqlite3.node
export npm_config_better_sqlite3_local_prebuilds="$work"

check_command() {
  local project
  project=$(mktemp -d "$work/project XXXX")
  (
    cd "$project"
    export HOME="$project"
    echo "- Staging deploys need the VPN." >notes.md
    "$1" import notes.md --agent coder --workspace ops --session import --subject staging
    "$1" recall "deploys" --workspace ops | grep VPN
    "$1" setup claude-code --agent coder --workspace ops
  )
}

check_library() {
  cp "$checkout/test/lanes/package/$1.mts" .
  node "$checkout/node_modules/typescript/bin/tsc" --strict --module nodenext --target es2022 --types node "${@:2}" "$1.mts"
  node "$1.mjs" "$(mktemp -d "$work/home-XXXX")"
}

new_app() {
  mkdir "$work/$1" && cd "$work/$1" && echo '{"private": true}' >package.json
}

echo "-- the clone, linked globally"
npm install --global --prefix "$work/linked" .
check_command "$work/linked/bin/fleetmem"

echo "-- a tarball, globally"
npm pack --pack-destination "$work" >/dev/null
tarball=$(echo "$work"/fleetmem-*.tgz)
npm install --global --prefix "$work/global" "$tarball"
check_command "$work/global/bin/fleetmem"

echo "-- the same install, after an upgrade of Node, and with no addon at all"
later="${XDG_CACHE_HOME:-$HOME/.cache}/fleetmem-ci/package/node"
major=$(($(node -p 'parseInt(process.versions.node)') == 24 ? 22 : 24))
[ -x "$later-$major/bin/node" ] || micromamba create -y -q -p "$later-$major" -c conda-forge "nodejs=$major"
PATH="$later-$major/bin:$PATH" check_command "$work/global/bin/fleetmem"
rm -r "$work/global/lib/node_modules/fleetmem/node_modules/better-sqlite3/build"
(
  export PATH="$later-$major/bin:$work/global/bin:$PATH" FLEETMEM_HOME="$work/portable"
  export FLEETMEM_AGENT=coder FLEETMEM_WORKSPACE=ops FLEETMEM_SESSION=s
  fleetmem remember "Staging deploys need the VPN." --subject staging
  fleetmem forget --about staging --purge --json | grep '"purgePending":false'
  fleetmem snapshot create && fleetmem verify
)
if node -e 'process.exit(Number(process.versions.napi >= 10))'; then
  status=("$work/global/bin/fleetmem" status --home "$work/portable")
  mend=$("${status[@]}" 2>&1 | sed -n 's/^hint: Run `\([^`]*\)`.*/\1/p') || true
  eval "${mend:?the error names no command}"
  "${status[@]}"
fi

echo "-- a tarball, in a project, and then with the frameworks"
new_app from-tarball
npm install "$tarball"
test ! -e node_modules/ai
test ! -e node_modules/@langchain
check_library library
npm install $(node -p 'const { devDependencies: all } = require(process.argv[1]);
  ["ai", "@langchain/langgraph", "@langchain/core"].map((name) => `${name}@${all[name]}`).join(" ")' "$checkout/package.json")
check_library frameworks --skipLibCheck

echo "-- a git URL, in a project"
git init -q "$work/repository"
git -C "$checkout" --git-dir "$work/repository/.git" --work-tree . add -A
git -C "$work/repository" -c user.name=ci -c user.email=ci@localhost -c commit.gpgsign=false commit -qm "The working tree"
new_app from-git
npm install "git+file://$work/repository"
check_command "$PWD/node_modules/.bin/fleetmem"
check_library library
echo "-- all installs work"
