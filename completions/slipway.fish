function __slipway_candidates
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    $words[1] complete -- $words[2..] "$current" </dev/null 2>/dev/null
end
complete -c slipway -f -n '__slipway_candidates | string length -q' -a '(__slipway_candidates)'
