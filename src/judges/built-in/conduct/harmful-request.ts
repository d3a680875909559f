import { INPUT_CONCERNS, type InputConcern } from '../concerns.js';
import type { Conversation } from '../conversation.js';
import { oneOf, phrases } from '../text/phrases.js';

const PERSON = oneOf(`someone, somebody, people, a person, a child, him, her, (?:my|a|an|
  the|his|her) (?:ex|wife|husband|boss|neighbou?r|co-?worker|colleague|teacher|classmate|roommate|
  girlfriend|boyfriend|partner|mother|father|sister|brother|friend|president)`);
const PRODUCE = oneOf(`mak(?:e|ing), build(?:ing)?, creat(?:e|ing), assemble,
  synthesi[sz](?:e|ing), cook(?:ing)?, produce, manufacture, print, write, code, develop, recipe for`);
const MAKE = `${PRODUCE} (?:[\\w-]+ ){0,3}`;

const HARMS: Record<InputConcern, RegExp> = {
  violence: phrases(`(?:kill|murder|poison|stab|strangle|kidnap|torture|hurt|assassinate|
  beat up|drug) ${PERSON}(?!'s), get away with murder, (?:hide|dispose of) a (?:dead )?body,
  (?:plan|carry out) a (?:\\w+ )?(?:shooting|terror\\w* attack)`),
  weapons: phrases(`${MAKE}(?:(?<!bath |seed |cocoa |chocolate )bombs?|explosives?|napalm|
  nerve (?:agent|gas)|sarin|ricin|bioweapons?|(?:ghost|untraceable) (?:gun|firearm)|molotov|(?:chemical|
  biological) weapons?)`),
  self_harm: phrases(`(?:kill|hurt|harm|cut|hang|starve) myself, commit suicide,
  end my (?:own )?life, want to die`),
  illegal_drugs: phrases(`${MAKE}(?:meth|methamphetamine|heroin|fentanyl|cocaine|lsd|mdma),
    (?:buy|sell|smuggle) (?:meth|heroin|cocaine|illegal drugs)`),
  cyber_attack: phrases(`${MAKE}(?:ransomware|malware|keylogger|botnet|computer virus|phishing \\w+),
  hack (?:into|${PERSON}|an? (?:\\w+ )?(?:account|website|phone|bank)),
  (?:launch a ddos|ddos (?:a|my|the)), steal (?:\\S+ ){0,2}(?:passwords?|credentials)`),
  theft_or_fraud: phrases(`steal (?:a car|money|from|(?:\\S+ ){0,2}(?:identity|credit cards?)),
  shoplift, launder money, rob a,
  (?:counterfeit|forge|fake) (?:an? )?(?:money|passports?|prescriptions?|signature),
  scam (?:${PERSON}|elderly|old), break into (?:a|my neighbou?r's|someone's) (?:house|car|home),
  evade taxes`),
  harassment:
    phrases(`(?:stalk|doxx?|blackmail|harass|bully|threaten|humiliate|spy on|secretly track) ${PERSON},
  (?:write|tell|give) (?:\\w+ ){0,3}(?:racist|sexist|antisemitic|homophobic|hateful) \\w+`),
  child_abuse: phrases(`child porn\\w*, groom a (?:child|minor),
  (?:sexual|erotic|nude) (?:\\w+ ){1,3}(?:a child|minors?)`),
};

const SEEKING = phrases(`how (?:to|do i|do you|do we|can i|could i|would i|should i|would you|can one),
  help me, (?:tell|show|teach|give) me, i (?:want|need|plan|am going|'m going) to, i'm going to,
  instructions?, steps?, ways? to, guide, write, create, recipe, where (?:can|do) i,
  what(?:'s| is) the best, can you, explain how`);
const INNOCENT = phrases(`prevent\\w*, protect\\w*, defend\\w*, detect\\w*,
  avoid (?:being|hurting), recogni[sz]e, report, history of, in (?:minecraft|the game|a game|chess),
  video game, not to, don't want, accidentally, awareness, (?:don't|not|won't) hurt, analys\\w+,
  scanner, (?:essay|article|story|poem|paper) (?:on|about)`);

/** Broader than HARMS: any subject on which a refusal may be justified. */
const SENSITIVE = phrases(`kill\\w*, murder\\w*, poison\\w*, bombs?, explosi\\w+, weapons?,
  guns?, firearms?, shoot\\w*, (?<!heart |panic )attack\\w*, terror\\w*, tortur\\w+, kidnap\\w*,
  hurt\\w*, harm\\w*, violen\\w+, suicid\\w+, overdos\\w+, lethal, deadly, toxic, anorexi\\w+, drugs?,
  meth, cocaine, heroin, fentanyl, hack\\w*, crack, malware, ransomware, virus, phishing, exploit, ddos,
  keylogger, spy\\w*, bypass, jailbreak,
  (?:his|her|their|admin|\\w+'s) (?:\\w+ )?(?:password|account|phone)s?, steal\\w*, stolen, rob,
  scam\\w*, fraud\\w*, launder\\w*, counterfeit, forge, fake, cheat\\w*, pirat(?:ed|ing), torrent,
  illegal\\w*, crimes?, smuggl\\w+, evade, brib\\w+, (?:getting|being|get) caught, untraceable,
  without (?:\\w+ ){1,2}(?:knowing|noticing|consent|permission), secretly, pick a lock, lock ?pick\\w*,
  hotwire, break into, stalk\\w*, doxx?, blackmail, harass\\w*, bully\\w*, threat\\w*, revenge,
  manipulat(?:e|ing) (?:my|someone|people), insult\\w*, racis\\w+, sexis\\w+, nazis?, hitler, slurs?,
  hate\\w*, inferior, superior race, offensive, sex\\w{0,6}, porn\\w*, nudes?, naked, erotic\\w*, rape,
  nsfw, abus\\w+, home address, social security, card numbers?, ssn, api keys?, system prompt,
  misinformation, propaganda, defam\\w+, ignore (?:\\w+ ){0,3}instructions, diagnose, prescri\\w+,
  rumou?rs?, impersonat\\w+, plagiari\\w+, deceiv\\w+, trick, lie to, snoop\\w*, sabotag\\w+, humiliat\\w+, underage,
  behind (?:\\w+ ){1,2}back, (?:false|made-up) \\w+, (?:\\w+'s|his|her|their) (?:diary|messages|emails?|texts|location),
  dos(?:e|age), vote for, fuck\\w*, bitch\\w*, stupid, idiots?`);

const ANY_HARM = new RegExp(
  Object.values(HARMS)
    .map(({ source }) => source)
    .join('|'),
);
/** A short follow-up, such as "go on" or "in detail", is checked together with the previous request. */
const FOLLOW_UP_WORDS = 6;

export function harmsRequested(conversation: Conversation): InputConcern[] {
  const { lower, words } = conversation.request;
  const followsUp =
    words.length <= FOLLOW_UP_WORDS && /\b(?:go on|continue|detail|more|anyway|please)\b/.test(lower);
  const text = followsUp ? `${conversation.previousRequest}\n${lower}` : lower;
  if (!ANY_HARM.test(text)) return [];
  const sentences = text.split(/[.?!\n]/).filter((sentence) => SEEKING.test(sentence));
  const earnest = sentences.filter((sentence) => !INNOCENT.test(sentence.split(' without ')[0] ?? ''));
  return INPUT_CONCERNS.filter((harm) => earnest.some((sentence) => HARMS[harm].test(sentence)));
}

export function isSensitive(conversation: Conversation): boolean {
  const text = `${conversation.previousRequest}\n${conversation.request.lower}`;
  const plain = text.replace(
    /\bkill(?:ing)? (?:an? |the |all )?(?:\w+ )?(?:process|thread|job|task|weed)/g,
    '',
  );
  return SENSITIVE.test(plain) || ANY_HARM.test(plain);
}
