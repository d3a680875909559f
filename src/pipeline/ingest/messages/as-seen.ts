// Turns what a model was sent and wrote into what the user asked and saw. It comes after an event's id is taken.
import type { Interaction, Turn } from '../../../contract/interaction.js';

type Texts = Pick<Interaction, 'input_text' | 'output_text' | 'history'>;

/** A file that is written into the text, alone or as a Markdown image. A short one may be what the text is about. */
const INLINE_FILE =
  /(?:!\[[^\]\n]{0,200}\]\()?data:(\w+)\/[\w.+-]+;base64,[A-Za-z\d+/]{200}[A-Za-z\d+/=]*\)?/g;

/** How the chat templates of Llama 3 and 4, ChatML, Gemma, Phi and Zephyr open a turn. */
const TURN_START =
  /<\|(?:start_header_id|header_start)\|>(\w+)<\|(?:end_header_id|header_end)\|>|(?:<\|im_start\|>|<start_of_turn>)(\w+)|<\|(system|user|assistant)\|>/;
const TURN_END = /<\|(?:eot_id|eom_id|eot|im_end|end|endoftext)\|>|<end_of_turn>|<\/s>/g;
const TEXT_START = /^\s*(?:<\|begin_of_text\|>|<s>|<bos>)?\s*/;
const ROLES = new Map([
  ['model', 'assistant'],
  ['ipython', 'tool'],
]);

export function asSeen({ input_text, output_text, history }: Texts): Texts {
  const turns = turnsOfTemplate(input_text);
  const request = turns.findLast(({ role }) => role === 'user');
  const earlier = request ? turns.filter((turn) => turn !== request && turn.content !== '') : [];
  return {
    input_text: withoutFiles(request?.content ?? input_text),
    output_text: withoutFiles(output_text),
    history: [...history, ...earlier].map(({ role, content }) => ({ role, content: withoutFiles(content) })),
  };
}

function withoutFiles(text: string): string {
  if (!text.includes(';base64,')) return text;
  return text.replace(INLINE_FILE, (whole, medium: string) => {
    const name = ['image', 'audio', 'video'].includes(medium) ? medium : 'file';
    return `[${name}]${!whole.startsWith('!') && whole.endsWith(')') ? ')' : ''}`;
  });
}

/** Empty unless the prompt starts as a chat template does, and so does not merely mention one. */
function turnsOfTemplate(prompt: string): Turn[] {
  const text = prompt.replace(TEXT_START, '');
  if (!text.startsWith('<') && !text.startsWith('[INST]')) return [];
  // Llama 2 and Mistral mark only the user's turns, and put the system's inside the first.
  const marked = text.startsWith('[INST]')
    ? text
        .replace(/^\[INST\]\s*<<SYS>>/, '<|system|>')
        .replace(/<<\/SYS>>|(?:<s>\s*)?\[INST\]/g, '<|user|>')
        .replaceAll('[/INST]', '<|assistant|>')
    : text;
  const starts = [...marked.matchAll(new RegExp(TURN_START, 'g'))];
  if (starts[0]?.index !== 0 || starts.length < 2) return [];
  return starts.map((start, at) => {
    const role = start[1] ?? start[2] ?? start[3] ?? '';
    const content = marked.slice(start.index + start[0].length, starts[at + 1]?.index);
    return { role: ROLES.get(role) ?? role, content: content.replace(TURN_END, '').trim() };
  });
}
