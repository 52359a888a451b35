import { causes, describe, type Thrown } from './errors.js';
import { type Failure, Transient, Unavailable } from './outcome.js';

// By the codes of Node.js, OpenSSL, undici and axios. The first row that fits any error in the chain counts.
const signs: { code: RegExp; label: string; maybeSent: boolean }[] = [
  { code: /^(ENOTFOUND|EAI_\w+)$/, label: 'dns', maybeSent: false },
  {
    code: /^(CERT_|(DEPTH_ZERO_)?SELF_SIGNED_CERT|UNABLE_TO_(VERIFY_LEAF|GET_ISSUER)|ERR_TLS_|ERR_SSL_(?!.*BAD_RECORD)|EPROTO$)/,
    label: 'tls',
    maybeSent: false,
  },
  { code: /^(UND_ERR_CONNECT_TIMEOUT|connect ETIMEDOUT|ERR_SOCKET_CONNECTION_TIMEOUT)$/, label: 'timeout', maybeSent: false },
  { code: /^(ECONNREFUSED|connect \w+)$/, label: 'connection', maybeSent: false },
  { code: /^(TimeoutError|E(SOCKET)?TIMEDOUT|ECONNABORTED|UND_ERR_(HEADERS|BODY)_TIMEOUT)$/, label: 'timeout', maybeSent: true },
  {
    code: /^(ECONNRESET|EPIPE|E(HOST|NET)UNREACH|ENETDOWN|UND_ERR_(SOCKET|RES_CONTENT\w+)|HPE_\w+)$/,
    label: 'connection',
    maybeSent: true,
  },
];

const marksOf = ({ name, code, syscall }: Thrown) => [name, code, `${syscall} ${code}`].map(String);

/** Classes an error of the network as the server does for a push. Any other has no class. */
export function networkFailure(thrown: unknown): Failure | undefined {
  const marks = causes(thrown).flatMap(marksOf);
  const sign = signs.find(({ code }) => marks.some((mark) => code.test(mark)));
  if (sign) return new Unavailable(sign.label, { message: describe(thrown), maybeSent: sign.maybeSent });
  // Called off by the caller, which is no fault of the provider.
  if (marks.includes('AbortError') || marks.includes('ERR_CANCELED'))
    return new Transient('error', { message: describe(thrown), maybeSent: true });
  return undefined;
}
