# shellcheck shell=bash
_slipway() {
	# COMP_WORDS is cut at = and :, which flags and context names hold, so the line is split here.
	local line=${COMP_LINE:0:COMP_POINT} words
	read -ra words <<<"$line"
	[[ $line != *[[:space:]] ]] || words+=("")
	mapfile -t COMPREPLY < <("$1" complete -- "${words[@]:1}" </dev/null 2>/dev/null)
	COMPREPLY=("${COMPREPLY[@]#"${words[-1]%"$2"}"}")
	# An answer goes onto the command line, so a name that the shell would read as code is quoted.
	[ ${#COMPREPLY[@]} = 0 ] || mapfile -t COMPREPLY < <(printf '%q\n' "${COMPREPLY[@]}")
	[[ ${COMPREPLY[0]-} != */ ]] || compopt -o nospace
}
complete -o default -F _slipway slipway
