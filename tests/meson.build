# A status that slipway never uses, so that a report is not taken for an expected failure.
sanitizer_exit_status = '86'
test_environment = {
  'G_SLICE': 'always-malloc', # or GLib hides leaks and invents races
  'ASAN_OPTIONS': 'exitcode=' + sanitizer_exit_status,
  'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1:exitcode=' + sanitizer_exit_status,
  'TSAN_OPTIONS': 'halt_on_error=1:exitcode=@0@:suppressions=@1@'.format(
    sanitizer_exit_status, meson.current_source_dir() / 'support/tsan.supp'),
}

support_sources = []
subdir('support')
test_libraries = [core, dependency('cmocka', include_type: 'system'), dependency('vterm', include_type: 'system')]
support = declare_dependency(
  link_with: static_library('support', support_sources, dependencies: test_libraries, c_args: [
    '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root()),
    '-DBUILD_ROOT="@0@"'.format(meson.project_build_root()),
    '-DSANITIZER_EXIT_STATUS=' + sanitizer_exit_status,
  ]),
  include_directories: include_directories('.'),
  dependencies: test_libraries,
)

# These start first, so that none of them is left to run alone at the end.
slow_tests = [
  'cli-operators', 'console-server', 'operations-stuck', 'reconcile-bucket_kills', 'reconcile-buckets',
  'reconcile-phases', 'store-kube',
]

# tests/MODULE/NAME.c is the program MODULE-NAME. Those in threaded_tests also run under ThreadSanitizer.
foreach module : [
  'base', 'store', 'sandbox', 'cloud', 'userdata', 'engine', 'reconcile', 'operations', 'console', 'cli',
]
  tests = []
  threaded_tests = []
  subdir(module)
  foreach name : tests + threaded_tests
    test_name = module + '-' + name
    test(test_name, executable(test_name, module / name + '.c', dependencies: support),
      suite: name in threaded_tests ? [module, 'threaded'] : [module],
      env: test_environment,
      timeout: 600,
      priority: test_name in slow_tests ? 1 : 0,
    )
  endforeach
endforeach

# Always compiled, so that it keeps up with the code; scripts/fuzz links it with libFuzzer.
fuzz_targets = static_library('fuzz-targets', 'fuzz/parsers.c', dependencies: core)
if '-fsanitize=fuzzer-no-link' in get_option('c_args')
  executable('fuzz-parsers', link_whole: fuzz_targets, dependencies: core, link_args: '-fsanitize=fuzzer')
endif

shim = shared_module('faults-shim', 'faults/rig/shim.c', name_prefix: '', override_options: ['b_sanitize=none'],
  dependencies: dependency('threads'))
lives = executable('faults-lives', 'faults/lives.c', 'faults/rig/faults.c', 'faults/rig/relay.c', 'faults/rig/world.c',
  dependencies: support, link_depends: shim)
test('faults-lives', lives, suite: 'faults', env: test_environment, timeout: 600)
