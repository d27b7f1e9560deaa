/** Says why a file cannot be read. The message never quotes the file, which may hold a Secret. */
export class Unreadable extends Error {
  override readonly name = 'Unreadable';
  /** This counts characters from the start of the text. */
  readonly offset: number;
  readonly fix: string;

  constructor(offset: number, cause: string, fix: string) {
    super(cause);
    this.offset = offset;
    this.fix = fix;
  }
}
