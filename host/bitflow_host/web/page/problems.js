/** Something the user can put right. The message names the cause and the next step. */
export class Problem extends Error {}

/** Bytes went missing or never came. Trying again may work. */
export class Damaged extends Problem {}

/** The user pressed Stop. */
export class Stopped extends Error {}
