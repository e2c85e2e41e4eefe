project(
  'discrim',
  'c', 'cython',
  meson_version: '>=1.4',
  default_options: ['buildtype=release', 'c_std=gnu11'],
)

py = import('python').find_installation(pure: false)

install_subdir(
  'src/discrim',
  install_dir: py.get_install_dir(),
  exclude_directories: [
    '_kernels', '__pycache__', '_fit/__pycache__', '_io/__pycache__', 'dask/__pycache__',
    'plot/__pycache__', 'sklearn/__pycache__', 'stats/__pycache__',
  ],
)
subdir('src/discrim/_kernels')
