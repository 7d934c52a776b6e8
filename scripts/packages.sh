# shellcheck shell=bash
# Sourced by the other scripts: what slipway needs from Debian or Ubuntu, and installing what is missing.

# shellcheck disable=SC2034 # read by the scripts that source this
build_packages=(
	gcc libc6-dev meson ninja-build pkg-config ca-certificates
	libcjson-dev libcurl4-openssl-dev libglib2.0-dev libmicrohttpd-dev libncurses-dev
	libsqlite3-dev libssl-dev libyaml-dev zlib1g-dev
)

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

install_packages() {
	if ! command -v dpkg-query >/dev/null; then
		echo "This is not Debian or Ubuntu. If the build fails, install the equivalents of: $*" >&2
		return
	fi
	local package missing=()
	for package in "$@"; do
		[ "$(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | sort -u | head -1)" = installed ] ||
			missing+=("$package")
	done
	[ ${#missing[@]} -gt 0 ] || return 0
	echo "Installing: ${missing[*]}" >&2
	if [ "$(id -u)" != 0 ] && ! command -v sudo >/dev/null; then
		echo "That needs root, and there is no sudo. As root, run: apt-get install ${missing[*]}" >&2
		return 1
	fi
	as_root apt-get update -qq
	as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}
