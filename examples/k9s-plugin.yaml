# Shift-W in k9s shows `slipway why` for the selected row.
# Copy this file into ~/.config/k9s/plugins/, or merge it into ~/.config/k9s/plugins.yaml.
plugins:
  slipway-why:
    shortCut: Shift-W
    description: Why (slipway)
    scopes: [all]
    command: sh
    background: false
    args:
      - -c
      # The row's values arrive as arguments, so that no name is read as shell text.
      - KUBECONFIG="$1" slipway why --context "$2" --namespace "$3" -- "$4" 2>&1 | LESS= less
      - sh
      - $KUBECONFIG
      - $CONTEXT
      - $NAMESPACE
      - $RESOURCE_NAME.$RESOURCE_GROUP/$NAME
