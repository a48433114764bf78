# Sourced by the lanes that need PostgreSQL. What the machine lacks comes from Debian as root or through sudo, and
# otherwise from conda-forge, into a folder of this user's.
postgres_tools="${XDG_CACHE_HOME:-$HOME/.cache}/fleetmem-ci/postgres"
PATH="$PATH:/usr/sbin:$postgres_tools/bin:$postgres_tools/sbin"

# Installs PostgreSQL and the further programs named, each of which is a package of its own name.
install_postgres() (
  # Another lane may be using apt, or installing the same programs. What is missing is known only under the lock.
  exec 9>"${TMPDIR:-/tmp}/fleetmem-apt.lock" && flock 9
  missing=""
  command -v initdb >/dev/null || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || missing=" postgresql"
  for program in "$@"; do command -v "$program" >/dev/null || missing="$missing $program"; done
  [ -n "$missing" ] || exit 0

  # A server that a package starts must not inherit the lock.
  install="apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends$missing"
  if [ "$(id -u)" = 0 ]; then
    sh -c "$install" 9>&-
  elif sudo -n true 2>/dev/null; then
    sudo sh -c "$install" 9>&-
  elif command -v micromamba >/dev/null; then
    verb=$([ -d "$postgres_tools/conda-meta" ] && echo install || echo create)
    # shellcheck disable=SC2086
    micromamba "$verb" -y -q -p "$postgres_tools" -c conda-forge $missing 9>&-
  else
    echo "Install these first:$missing. This user has neither sudo nor micromamba." >&2
    exit 1
  fi
)
