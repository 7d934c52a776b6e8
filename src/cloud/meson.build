sources += files(
  'client/clouds.c',
  'client/item.c',
  'client/item_calls.c',
  'client/listing.c',
  'client/rate.c',
  'client/request.c',
  'cloudscale/driver.c',
  'linode/driver.c',
  'linode/settings.c',
)
