// Talking to the BitFlow server on the board.

import { textStream } from "./bytes.js";
import { Damaged, Problem, Stopped } from "./problems.js";
import * as protocol from "./protocol.js";
import * as repl from "./repl.js";

const ATTEMPTS = 3;
const PROBES = 6; // together they outlast a boot, or a spoken word
const PROBE_SECONDS = 0.5;
const LINE_SECONDS = 5;
const START_SECONDS = 10;
const SECONDS_A_PROMPT_TOKEN = 0.03;

export const NO_SERVER = "BitFlow is not on this board, or not all of it. Put it on again (step 1).";

export class Refused extends Problem {
  constructor(cause) {
    super(`The board says: ${textStream()(cause)}.`);
    this.isStateLost = cause.startsWith("keep");
  }
}

/** What the board runs, or null if it is busy with a program of its own, which is left running. */
export async function identify(link) {
  link.write(protocol.CANCEL);
  await link.drain(); // a port keeps what was sent while nobody listened, and that may look like an answer
  const answer = await probe(link);
  return answer?.atPrompt ? startServer(link) : infoFrom(answer);
}

/** As `identify`, but stops any other program. No file is changed. */
export async function wake(link) {
  return (await identify(link)) ?? startServer(link);
}

/** Waits for a server that has just been started. */
export async function awaitServer(link) {
  const started = (await link.until(protocol.AFTER_START, START_SECONDS))?.groups;
  const info = started?.traceback ? null : infoFrom(await probe(link));
  if (!info) throw new Problem(NO_SERVER);
  return info;
}

async function startServer(link) {
  await repl.enter(link);
  link.write(repl.LEAVE_RAW + "import bitflow_server; bitflow_server.serve()\r");
  return awaitServer(link);
}

async function probe(link) {
  for (let attempt = 0; attempt < PROBES; attempt++) {
    link.write(repl.LEAVE_RAW + protocol.CANCEL + "INFO\r"); // the server discards what comes before the cancel
    const match = await link.until(protocol.AFTER_INFO, PROBE_SECONDS);
    if (match) return match.groups;
  }
  return null;
}

function infoFrom(answer) {
  if (answer?.refusal) throw new Refused(answer.refusal);
  if (!answer?.model) return null;
  return { model: textStream()(answer.model), checksum: answer.checksum, ...protocol.markersOf(Number(answer.size)) };
}

/**
 * Sends a request to a server that is awake, and calls onContext(ids), then onToken(token) for each token.
 * Gives { ids, wasStopped }. After Stop, it reads on to the end of what the board wrote.
 */
export async function ask(link, request, keep, { onContext = () => {}, onToken = () => {} } = {}) {
  try {
    link.setPace("timed");
    const context = await send(link, protocol.formatRequest(request, keep), keep);
    onContext(context);
    return await readReply(link, context, onToken);
  } catch (error) {
    link.write(protocol.CANCEL);
    throw error;
  } finally {
    link.setPace("busy");
  }
}

async function send(link, line, keep) {
  const refusals = [];
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    if (attempt) await wake(link);
    link.write(line);
    const { context, refusal } = (await link.until(protocol.AFTER_REQUEST, LINE_SECONDS))?.groups ?? {};
    if (context !== undefined) return protocol.parseIds(context);
    if (refusal) {
      // Lost bytes can give any refusal, so only one that comes twice is the request's own fault.
      if (refusals.includes(refusal) && !refusal.startsWith("sum")) throw new Refused(refusal);
      refusals.push(refusal);
    } else if (keep) {
      break; // the board may have taken it, and would then take it twice
    }
  }
  throw new Damaged("Your words did not reach the board whole. Try another cable or USB socket.");
}

async function readReply(link, context, onToken) {
  const ids = [];
  const decode = textStream();
  let wasStopped = false;
  for (;;) {
    let line;
    try {
      const seconds = LINE_SECONDS + (ids.length ? 0 : SECONDS_A_PROMPT_TOKEN * context.length);
      line = (await link.until(protocol.IN_REPLY, seconds))?.groups;
    } catch (error) {
      if (!(error instanceof Stopped) || wasStopped) throw error;
      wasStopped = true;
      link.write(protocol.CANCEL);
      continue;
    }
    if (!line) throw new Damaged("The board fell silent. Press its reset button and try again.");
    if (line.started) throw new Damaged("The board restarted while it was writing. Check its cable and try again.");
    if (line.output !== undefined) {
      if (line.output === ids.join()) return { ids, wasStopped };
      throw new Damaged("Some words were lost on the way. Close other programs that use the board, and try again.");
    }
    const token = protocol.parseToken(line);
    ids.push(token.id);
    onToken({ ...token, text: decode(token.piece) });
  }
}
