import { handlerName } from './caller.js';
import { causes, type Thrown } from './thrown.js';

const framesSent = 5;
/** Matches the frames of Node.js and of this SDK. */
const notTheirs = /[( ]node:|node_modules[\\/]reknock[\\/]/;

/**
 * The name of an error and the top of its stack, without its message. Of an error with
 * causes it takes the innermost one that was thrown outside Node.js itself.
 */
export function topOfStack(thrown: unknown): string | undefined {
  const error = causes(thrown).findLast((each) => framesOf(each).length > 0);
  return error && [String(error.name), ...framesOf(error).slice(0, framesSent)].join('\n');
}

/** Where an error was thrown, for the log. Its message may quote the payload, and so goes only into the delivery's history. */
export function origin(thrown: unknown): string | undefined {
  const [error] = causes(thrown);
  const frame = error && allFramesOf(error)[0];
  return frame && `${error.name} ${frame}`;
}

function framesOf(error: Thrown): string[] {
  const frames = allFramesOf(error);
  const own = frames.findIndex((frame) => frame.includes(handlerName));
  return frames.slice(0, own < 0 ? undefined : own).filter((frame) => !notTheirs.test(frame));
}

function allFramesOf({ stack, message }: Thrown): string[] {
  if (typeof stack !== 'string') return [];
  const lines = stack.replace(String(message), '').slice(0, 16_384).split('\n');
  return lines.filter((line) => /^ +at /.test(line)).map((line) => line.trim());
}
