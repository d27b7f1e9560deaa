import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    // The SDK is pinned to a release that supports Node 20, so its notice about later ones is noise.
    env: { AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true' },
    projects: [
      {
        test: {
          name: 'local',
          include: ['test/**/*.test.ts'],
          exclude: ['test/real/**', 'test/ocm/**'],
          // No test mocks a module, so files can share the modules that are already loaded and warm.
          isolate: false,
          maxWorkers: '100%',
          testTimeout: 60_000,
          hookTimeout: 60_000,
        },
      },
      {
        test: {
          name: 'real',
          include: ['test/real/**/*.test.ts'],
          globalSetup: ['test/real/setup-hub.ts', 'test/real/setup-dynamodb.ts'],
          fileParallelism: false,
          testTimeout: 180_000,
          hookTimeout: 180_000,
        },
      },
      {
        test: {
          name: 'ocm',
          include: ['test/ocm/**/*.test.ts'],
          globalSetup: ['test/ocm/setup.ts'],
          // All files share two clusters, so a test that takes one offline must be able to run alone.
          fileParallelism: false,
          maxConcurrency: 4,
          testTimeout: 480_000,
          hookTimeout: 180_000,
        },
      },
    ],
  },
});
