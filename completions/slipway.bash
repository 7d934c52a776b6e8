# shellcheck shell=bash
_slipway() {
	mapfile -t COMPREPLY < <("$1" complete -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
	[[ ${COMPREPLY[0]-} != */ ]] || compopt -o nospace
}
complete -o default -F _slipway slipway
