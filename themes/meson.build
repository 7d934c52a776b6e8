asset_files += files(
)
