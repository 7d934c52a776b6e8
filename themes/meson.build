asset_files += files(
  'colorblind.yaml',
  'dark.yaml',
  'default.yaml',
  'high-contrast.yaml',
  'light.yaml',
  'monochrome.yaml',
)
