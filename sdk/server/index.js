/**
 * Returns the path of the server's program. That is in a package of its own for each platform,
 * of which a package manager installs only the one that fits.
 * @returns {string}
 */
exports.program = () => {
  const name = `@reknock/server-${process.platform}-${process.arch}`;
  try {
    return require.resolve(`${name}/bin/reknock${process.platform === 'win32' ? '.exe' : ''}`);
  } catch (cause) {
    const advice =
      'install it beside @reknock/server, without --omit=optional; there is one for Linux, macOS and Windows on x64 and arm64';
    throw new Error(`the package ${name} is missing; ${advice}`, { cause });
  }
};
