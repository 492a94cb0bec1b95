#include "data/builtin/story_rules.h"

// clang-format off
const GrammarRule story_rules[] = {
    {EACH_TIME, "story", "{opening} {liking}{habit}\n{plot}\n{ending}"},

    /* The cast. */
    {ONCE_A_TEXT, "hero/he/him/his/child",
     "Mia/she/her/her/girl|Nora/she/her/her/girl|Ivy/she/her/her/girl|Zoe/she/her/her/girl|Ruby/she/her/her/girl|"
     "Hana/she/her/her/girl|Lucy/she/her/her/girl|Priya/she/her/her/girl|Elsa/she/her/her/girl|June/she/her/her/girl|"
     "Amara/she/her/her/girl|Tess/she/her/her/girl|Rosa/she/her/her/girl|Wendy/she/her/her/girl|Kim/she/her/her/girl|"
     "Tom/he/him/his/boy|Leo/he/him/his/boy|Sam/he/him/his/boy|Omar/he/him/his/boy|Finn/he/him/his/boy|"
     "Ben/he/him/his/boy|Hugo/he/him/his/boy|Jack/he/him/his/boy|Ravi/he/him/his/boy|Noah/he/him/his/boy|"
     "Victor/he/him/his/boy|Diego/he/him/his/boy|Eli/he/him/his/boy|Kenji/he/him/his/boy|Max/he/him/his/boy"},
    {ONCE_A_TEXT, "pal",
     "Pip|Bramble|Dot|Fig|Gus|Biscuit|Clover|Pepper|Ziggy|Olive|Toffee|Nibbles|Quill|Waffle|Yoyo|Moss"},
    {ONCE_A_TEXT, "animal/cried/moved/treat/limb",
     "dog/barked/ran/bone/tail|cat/meowed/crept/fish/whiskers|duck/quacked/waddled/worm/wings|"
     "frog/croaked/hopped/fly/legs|rabbit/squeaked/hopped/carrot/ears|owl/hooted/flew/nut/wings|"
     "pig/grunted/trotted/apple/tail|mouse/squeaked/scurried/crumb/nose|goat/bleated/climbed/cabbage/beard|"
     "bear/growled/stomped/berry/paws|hen/clucked/strutted/seed/feathers|fox/yipped/dashed/egg/tail|"
     "pony/neighed/galloped/apple/mane|bee/buzzed/flew/flower/wings|otter/chirped/slid/clam/paws|"
     "squirrel/chattered/jumped/acorn/tail|turtle/whispered/crawled/leaf/head|monkey/giggled/swung/banana/arms"},
    {ONCE_A_TEXT, "adult/they/their",
     "mom/she/her|dad/he/his|grandma/she/her|grandpa/he/his|aunt/she/her|uncle/he/his|sister/she/her|brother/he/his"},
    {ONCE_A_TEXT, "place/at/spot/landmark/sight",
     "park/in/bench/fountain/children on the swings|forest/in/log/oak tree/mushrooms in the moss|"
     "beach/at/rock/lighthouse/waves on the sand|garden/in/bush/shed/butterflies on the roses|"
     "farm/on/wagon/barn/cows in the field|river/by/boat/bridge/fish in the water|"
     "market/at/basket/clock tower/piles of oranges|hill/on/stone/windmill/sheep in the grass|"
     "lake/by/raft/willow tree/swans near the shore|meadow/in/haystack/fence/daisies in the sun|"
     "orchard/in/ladder/gate/pears on the branches|harbor/at/barrel/old ship/gulls over the masts|"
     "school/at/desk/flagpole/pictures on the wall|castle/at/staircase/tall tower/flags in the wind"},
    {ONCE_A_TEXT, "toy/played/part",
     "ball/bounced/cover|kite/flew/string|drum/banged/stick|doll/dressed/arm|truck/pushed/wheel|robot/wound up/key|"
     "book/read/page|train/pulled/engine|flute/played/tip|top/spun/handle|puppet/waved/hat|bell/rang/ribbon|"
     "scooter/rode/wheel|teddy/hugged/ear|airplane/threw/wing|lantern/carried/handle"},
    {ONCE_A_TEXT, "color", "red|blue|green|yellow|orange|purple|pink|white|brown|silver|golden|striped|spotted"},
    {ONCE_A_TEXT, "trait",
     "kind|brave|curious|shy|clever|cheerful|quiet|playful|eager|gentle|busy|polite|sleepy|proud"},
    {ONCE_A_TEXT, "dish/filling/smell",
     "cake/sugar/sweet|pie/cherries/fruity|soup/onions/tasty|pizza/cheese/yummy|pancake/milk/buttery|"
     "muffin/raisins/warm|pudding/cream/lovely|sandwich/jam/fresh|omelet/eggs/delicious|stew/potatoes/rich"},
    {ONCE_A_TEXT, "weather/storm/gear",
     "rainy/the rain poured down/umbrella|snowy/the snow fell thick and fast/scarf|windy/the wind began to howl/coat|"
     "foggy/the fog rolled in/lamp|stormy/the thunder rumbled/raincoat|icy/the hail rattled down/blanket"},
    {ONCE_A_TEXT, "skill/skilling",
     "swim/swimming|dance/dancing|whistle/whistling|paint/painting|skate/skating|juggle/juggling|sing/singing|"
     "climb/climbing|draw/drawing|skip/skipping|row/rowing|knit/knitting"},
    {ONCE_A_TEXT, "craft/stuff",
     "tower/blocks|fort/pillows|nest/twigs|wall/bricks|hut/branches|crown/leaves|ramp/boards"},
    {ONCE_A_TEXT, "plant/crop", "bean/beans|tomato/tomatoes|pumpkin/pumpkins|melon/melons|pea/peas|pepper/peppers"},
    {ONCE_A_TEXT, "prize/prizes",
     "coin/coins|shell/shells|marble/marbles|button/buttons|ring/rings|star/stars|gem/gems"},
    {ONCE_A_TEXT, "number/fewer/more",
     "two/one/three|three/two/four|four/three/five|five/four/six|six/five/seven|seven/six/eight|nine/eight/ten"},
    {ONCE_A_TEXT, "day/tomorrow",
     "Monday/Tuesday|Tuesday/Wednesday|Wednesday/Thursday|Thursday/Friday|Friday/Saturday|Saturday/Sunday|"
     "Sunday/Monday"},

    /* Words. */
    {EACH_TIME, "small", "little|little|small|tiny"},
    {EACH_TIME, "big", "big|big|huge|tall|great|enormous"},
    {EACH_TIME, "nice", "nice|pretty|shiny|lovely|special|new|wonderful|fine"},
    {EACH_TIME, "happy", "happy|happy|glad|excited|pleased|thankful|cheery"},
    {EACH_TIME, "sad", "sad|sad|upset|unhappy|worried|gloomy"},
    {EACH_TIME, "afraid", "afraid|scared|nervous|frightened"},
    {EACH_TIME, "very", "||very |very |so |really |quite "},
    {EACH_TIME, "said", "said|said|said|said|called|cried|whispered"},
    {EACH_TIME, "went", "went|went|walked|ran|hurried|skipped|wandered|marched"},
    {EACH_TIME, "saw", "saw|saw|noticed|spotted|found"},
    {EACH_TIME, "gently", "gently|slowly|carefully|quickly|quietly"},
    {EACH_TIME, "near", "under|behind|next to|near|beside|on top of"},
    {EACH_TIME, "then", "then|then|soon|after that|a little later|after a while|next"},
    {EACH_TIME, "suddenly", "suddenly|all at once|just then|at that moment"},
    {EACH_TIME, "finally", "at last|finally|in the end|after a long time"},
    {EACH_TIME, "season", "spring|summer|autumn|winter|sunny|bright|cool|warm"},
    {EACH_TIME, "once",
     "one day|one day|one morning|one afternoon|one {season} day|on {day}|early on {day}|after lunch"},
    {EACH_TIME, "who", "{hero}|{hero}|{he}"},
    {EACH_TIME, "friend", "{pal}|{pal}|the {animal}"},
    {EACH_TIME, "both", "they|they|{hero} and {pal}|the two friends|the {child} and the {animal}"},
    {EACH_TIME, "thing", "{toy}|{color} {toy}"},
    {EACH_TIME, "somewhere",
     "{near} the {spot}|{near} the {landmark}|in the tall grass|in a muddy hole|along the path"},

    /* Sentences that any plot can use. */
    {EACH_TIME, "opening",
     "Once upon a time, there was a {small} {child} named {hero}.|Once upon a time, there was a {trait} {child} named "
     "{hero}.|Once there was a {trait} {child} called {hero}.|{hero} was a {trait} {child} who lived near the "
     "{place}.|Long ago, a {child} named {hero} lived in a {small} house with {his} {adult}.|"
     "Not far from the {place} lived a {small} {child} named {hero}.|This is the story of {hero}, a {trait} {child}."},
    {EACH_TIME, "liking",
     "{He} had a {color} {toy}, and {he} {played} it every day.|{He} loved {his} {color} {toy} more than anything.|"
     "{His} {adult} had given {him} a {nice} {color} {toy}.|{He} never went anywhere without {his} {color} {toy}.|"
     "{His} favorite thing in the world was a {color} {toy}."},
    {EACH_TIME, "habit",
     "|| {He} liked to play {at} the {place}.| Every {day}, {he} {went} to the {place} with {his} {adult}.|"
     " {He} was {number} years old.| Everyone said that {hero} was {very}{trait}.| {He} liked to look at the {sight}."},
    {EACH_TIME, "outing",
     "{Once}, {who} {went} to the {place}.{scene}|{Once}, {hero} took {his} {toy} to the {place}.{scene}|"
     "{Once}, {hero} asked, \"May I go to the {place}?\" \"Yes, but be home for dinner,\" {said} {his} "
     "{adult}.{scene}"},
    {EACH_TIME, "scene",
     "| {He} {saw} the {sight}.| The sun was shining, and {he} felt {happy}.|"
     " {He} sat {near} the {spot} and {played} {his} {toy}.| There were {sight}, and the air was fresh.|"
     " {He} {went} all the way to the {landmark}."},
    {EACH_TIME, "meeting",
     "{Suddenly}, {who} {saw} a {small} {animal} {somewhere}. {greeting}|A {animal} {moved} up to {him}. {greeting}|"
     "{Then}, {his} friend {pal} the {animal} came along.|{Suddenly}, something {cried}. It was {pal} the {animal}!"},
    {EACH_TIME, "greeting",
     "\"Hello, I am {pal},\" {cried} the {animal}.|\"What is your name?\" asked {hero}. \"{pal},\" {cried} the "
     "{animal}.|The {animal} was called {pal}.|\"My name is {pal},\" it {said}. \"I am {hero},\" {said} the {child}."},
    {EACH_TIME, "sorrow",
     "{Who} felt {very}{sad}.|{Who} sat down and began to cry.|\"Oh no!\" {said} {hero}. \"What will I do now?\"|"
     "A tear ran down {his} cheek.|{Who} was {sad}, and did not know what to do."},
    {EACH_TIME, "comfort",
     "\"Do not worry, {hero},\" {cried} {friend}. \"I will help you.\"|\"We can do it together,\" {said} {friend}.|"
     "{Friend} thought for a moment. \"I have an idea!\"|\"Let me try,\" {cried} {friend}, and {moved} closer."},
    {EACH_TIME, "joy",
     "{Who} was {very}{happy}.|{Who} clapped {his} hands and laughed.|\"Hooray!\" {said} {hero}.|"
     "{Friend} wiggled its {limb} and {cried}.|{Both} jumped up and down.|A {big} smile spread over {his} face."},
    {EACH_TIME, "thanks",
     "\"Thank you, {pal},\" {said} {hero}.|{Who} gave {friend} a {big} hug.|"
     "To say thank you, {who} gave {friend} a {treat}.|\"You are the best {animal} in the world,\" {said} {hero}."},
    {EACH_TIME, "search",
     "{Who} looked {somewhere}, but it was not there.|{Both} searched {somewhere}, but found only a {prize}.|"
     "\"Is it {somewhere}?\" asked {hero}. No, it was not.|{Friend} {moved} around the {landmark} and sniffed."},
    {EACH_TIME, "effort",
     "{Who} tried again and again.|It was {very}hard, but {who} did not give up.|"
     "{Who} took a deep breath and tried once more.|{Both} worked until the sun was low.|"
     "Little by little, it got easier."},
    {EACH_TIME, "play",
     "{Both} played with the {thing} all afternoon.|{Both} raced to the {landmark} and back.|"
     "{Both} sat {near} the {spot} and told stories.|{Both} watched the {sight}.|"
     "{Who} {played} the {toy} while {friend} {cried}."},
    {EACH_TIME, "ending",
     "{homecoming} {farewell}|{homecoming} {farewell}|{farewell}|{homecoming} {farewell} The end."},
    {EACH_TIME, "homecoming",
     "When it got dark, {who} {went} home and told {his} {adult} about {pal}.|"
     "That night, {who} fell asleep with {his} {thing} and dreamed of the {place}.|"
     "At dinner, {his} {adult} smiled and {said}, \"You are a {trait} {child}, {hero}.\"|"
     "\"See you tomorrow, {pal}!\" {said} {hero}, and {he} {went} home."},
    {EACH_TIME, "farewell",
     "From that day on, {hero} and {pal} were best friends.|Every {day} after that, {both} met {at} the {place}.|"
     "{hero} never forgot that day {at} the {place}.|And {hero} and the {animal} lived happily ever after.|"
     "It was the best day that {hero} had ever had."},

    /* Plots. */
    {EACH_TIME, "plot",
     "{losing}|{breaking}|{sharing}|{sheltering}|{baking}|{learning}|{building}|{rescuing}|{growing}|{digging}|"
     "{racing}|{dreading}"},
    {EACH_TIME, "losing",
     "{outing} But when {he} turned around, the {thing} was gone! {sorrow}\n"
     "{meeting} \"I have lost my {toy},\" {said} {hero}. \"It is {color}.\" {comfort}\n"
     "{search} {search} {Finally}, {friend} {saw} something {color} {somewhere}. It was the {toy}! {joy} {thanks}"},
    {EACH_TIME, "breaking",
     "{outing} {He} {played} the {toy} too hard, and the {part} came off. {sorrow}\n"
     "{meeting} \"My {toy} is broken,\" {said} {hero}. {comfort} {Friend} {moved} away and came back with some "
     "{mending}. {effort} {Finally}, the {part} was back in place, and the {thing} was as good as new. {thanks} "
     "{hero} learned to be careful with {his} things."},
    {EACH_TIME, "mending", "glue|tape|string|wire|sticky honey|soft clay"},
    {EACH_TIME, "sharing",
     "{outing} {meeting}\n\"May I play with your {toy}?\" asked {friend}. \"No, it is mine!\" {said} {hero}. {Friend} "
     "{moved} away and hid {somewhere}. {hero} {played} the {toy} alone, but it was no fun.\n"
     "{Then}, {he} {went} to find {friend}. \"I am sorry,\" {he} {said}. \"We can take turns.\" {play} {hero} learned "
     "that it is good to share."},
    {EACH_TIME, "sheltering",
     "One {weather} day, {hero} took {his} {gear} and {went} to the {place}. {meeting}\n"
     "{Suddenly}, {storm}. {Friend} was cold and {afraid}. \"Come here, {pal},\" {said} {hero}. \"You can share my "
     "{gear}.\" {Both} waited {near} the {landmark} and counted to {number}.\n"
     "{Finally}, the sky cleared. {joy} {play}"},
    {EACH_TIME, "baking",
     "{Once}, {hero} wanted to make a {dish} for {his} {adult}. But {he} had no {filling}. {sorrow} So {he} {went} to "
     "the {place}. {meeting}\n\"I need {filling} for my {dish},\" {said} {hero}. {comfort} {Both} found some {near} "
     "the {spot}, and cooked {gently}. The {dish} smelled {smell}. {hero}'s {adult} closed {their} eyes and took a "
     "bite. \"This is the best {dish} ever,\" {they} {said}. {thanks}"},
    {EACH_TIME, "learning",
     "{outing} {meeting} {Friend} was {very}good at {skilling}.\n\"I wish I could {skill} like you,\" {said} {hero}. "
     "{He} tried, but it went all wrong. {sorrow} {comfort} {effort}\n{Both} practiced for {number} days, and on the "
     "last one {hero} could {skill} all alone. {joy} {hero} learned that {skilling} takes practice."},
    {EACH_TIME, "building",
     "{outing} {He} {saw} a pile of {stuff} and decided to build a {craft}. It grew and grew. {Suddenly}, it fell "
     "down with a crash. {sorrow}\n{meeting} {comfort} {Friend} fetched the {stuff}, and {hero} put them together "
     "{gently}. {effort} {Finally}, the {craft} was done, and {he} set {his} {thing} on top. {joy}"},
    {EACH_TIME, "rescuing",
     "{outing} {Suddenly}, {he} heard a {small} voice. \"Help, help!\" A {animal} was stuck {somewhere}. {greeting}\n"
     "{hero} was {afraid}, but {he} wanted to help. {He} put down {his} {toy} and pulled {gently}. {effort} "
     "{Finally}, {friend} was free. It shook its {limb} and {cried}, \"Thank you, {hero}!\" It was hungry, so {who} "
     "found it a {treat}. {play}"},
    {EACH_TIME, "growing",
     "On {day}, {hero}'s {adult} gave {him} a {plant} seed. {He} planted it {at} the {place}, {near} the {landmark}. "
     "On {tomorrow}, {he} came back to look, but there was nothing to see. {sorrow}\n"
     "{meeting} \"A {plant} needs water and time,\" {cried} {friend}. So {both} watered it every morning. {Finally}, "
     "there were {number} {nice} {crop}. {joy} {Who} gave one to {friend}, and kept {fewer}."},
    {EACH_TIME, "digging",
     "{outing} {He} {saw} an old map {somewhere}. It showed a cross {near} the {landmark}. {meeting}\n"
     "\"Let us look for the treasure!\" {said} {hero}. {Both} began to dig. {effort} {Suddenly}, they hit a {small} "
     "box. Inside were {number} {nice} {prizes}. {Then}, {friend} {saw} one more {prize} in the dirt, and that made "
     "{more}. {joy}"},
    {EACH_TIME, "racing",
     "{outing} {meeting}\n\"Let us race to the {landmark},\" {cried} {friend}. \"The winner gets a {prize}.\" {hero} "
     "ran as fast as {he} could, and {friend} {moved} close behind. {Suddenly}, {friend} tripped over the {spot}. "
     "{hero} stopped and helped it up {gently}.\n{Both} reached the {landmark} together, so they shared the {prize}. "
     "{joy} {hero} learned that friends matter more than winning."},
    {EACH_TIME, "dreading",
     "One {weather} night, {storm}, and {hero} could not sleep. {He} {saw} a {big} shadow on the wall, and held {his} "
     "{toy} tight. {He} was {very}{afraid}.\n\"Who is there?\" {he} whispered. Something {cried}. {Who} opened the "
     "door {gently}. It was only a {small} {animal} from the {place}! {greeting} {hero} laughed, and fetched it a "
     "{treat}.\nIn the morning, {both} {went} back to the {place}. {play}"},
    {0},
};
// clang-format on
