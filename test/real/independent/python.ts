import { pythonWith } from '../servers/conda.ts';

/** The scripts in this folder share one environment, and share no code with Rollwave. */
export const python = () => pythonWith('grpcio-tools', 'botocore');

export const FOLDER = import.meta.dirname;
