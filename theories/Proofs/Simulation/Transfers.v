(** * A script keeps to the channels, and learns from them only what is true
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia FMapPositive.
From Cuq Require Export Deliveries.
From Cuq Require Import Threads Watching.
Import ListNotations.
Local Open Scope Z_scope.

Section Transfers.
Context {view : viewpoint}.

Lemma holds_carries {env : valuation} (m : medium) (ch : channel) (value place : term) (n : Z) :
  placed env -> eval L env value = wrap (channel_type ch) n ->
  holds L env (carries k m ch value place) <-> keeps_channel k L me m ch n (eval L env place).
Proof.
  intros position its_value. unfold keeps_channel, holds, carries. rewrite eval_substitute by reflexivity.
  erewrite eval_pointwise; [reflexivity|]. unfold channel_variables.
  intros [[[]|[]|]|[[]|[]|]|]; try easy; (destruct within_block; [|reflexivity]); now apply position.
Qed.

Lemma eval_own_rank {env : valuation} : placed env -> eval L env own_rank = rank L me.
Proof. intros position. cbn. now rewrite !(placed_position _ position (PositiveMap.empty Z)). Qed.

Lemma stores_cell_right {env : valuation} {m : medium} {ch : channel} {ty : type} {at_byte value : option term}
    {duty : term} (place n : Z) :
  placed env -> denotes env at_byte place -> denotes env value n -> stores_cell k m ch ty at_byte value = Some duty ->
  holds L env duty -> ty = channel_type ch /\ place mod size_of ty = 0 /\ keeps_channel k L me m ch n place.
Proof.
  unfold stores_cell. intros position its_place its_value ran.
  succeeds ran as [p|] known_place. succeeds ran as [t|] known_value. succeeds ran as [|] same_type.
  apply internal_type_dec_bl in same_type as ->. injection ran as <-. rewrite <- (its_place p eq_refl).
  intros [aligned%holds_Equal kept]%holds_And. repeat split; [exact aligned|]. revert kept.
  apply (holds_carries _ _ _ _ _ position). now rewrite eval_Wrap, (its_value t eq_refl).
Qed.

Definition medium_at (l : label) : option medium :=
  match l with Accesses a => Some (InMemory (target a)) | Leaves m _ _ => Some (InShuffle (name_of m)) | _ => None end.

Section Step.
Context {env : valuation} {x y : context} {rest : block} {held : PositiveMap.t Z} {ghost later : slot -> Z}.
Variables (i : instruction) (reply : Z) (m : medium) (ch : channel).
Hypothesis before : fits env x rest held ghost.
Hypothesis after : fits env y rest (snd (effect k L me i held reply)) later.
Hypotheses (through : medium_at (fst (effect k L me i held reply)) = Some m) (listed : channel_in o m = Some ch).

Lemma got_wraps {into : positive} {value : term} :
  fits env y rest (write k into reply held) later ->
  (if (7 <=? into)%positive && type_beq (type_of k into) (channel_type ch) then lookup (slots y) (Local into) else None)
    = Some value ->
  type_of k into = channel_type ch /\ eval L env value = wrap (channel_type ch) reply.
Proof.
  intros fitting found. succeeds found as [|] usable. apply andb_prop in usable as [local <-%internal_type_dec_bl].
  split; [reflexivity|]. rewrite (lookup_right (fits_slots fitting) _ _ found). now apply read_written.
Qed.

Lemma cell_holds_right {a : access} {value place : term} :
  receives k c o L me (Accesses a) -> m = InMemory (target a) -> 0 < size_of (channel_type ch) ->
  size a = size_of (channel_type ch) -> loaded a = Some (bytes_of (channel_type ch) reply) ->
  eval L env value = wrap (channel_type ch) reply -> eval L env place = offset a ->
  holds L env (cell_holds k (target a) ch value place).
Proof.
  intros delivery its_medium sized its_size loading its_value its_place. rewrite its_medium in listed.
  apply holds_Implies. intros aligned%holds_Equal. cbn [Mod eval compute zero] in aligned. rewrite its_place in aligned.
  pose proof (holds_carries (InMemory (target a)) ch value place reply (fits_placed before) its_value) as meaning.
  rewrite its_place in meaning.
  destruct (delivery ch reply listed sized (conj its_size aligned) loading) as [kept%meaning|[-> initial]].
  - destruct is_shared; [exact kept|apply holds_Or; now left].
  - apply holds_Or. right. apply holds_Equal. cbn [Initial eval]. now rewrite its_value, its_place, <- initial.
Qed.

Lemma received_right (fact : term) :
  receives k c o L me (fst (effect k L me i held reply)) -> received k c m ch i (slots x) (slots y) = Some fact ->
  holds L env fact.
Proof.
  pose proof @cell_holds_right as of_cell. intros delivery ran.
  destruct i as [| | | | |into a mode| |into a success failure range condition value|
        |into name [] [mask|] vote source];
    try discriminate ran; destruct m as [called|allocation]; try discriminate ran;
    cbn [received effect fst snd] in *; succeeds ran as [got|] typed;
    destruct (got_wraps after typed) as [same_type wraps].
  1, 2: succeeds ran as [place|] known; succeeds ran as [|] sized; injection ran as <-; apply Z.ltb_lt in sized;
    rewrite same_type in *; apply (operand_right before) in known.
  - injection through as <-. now apply (of_cell _ _ _ delivery).
  - destruct truthy; injection through as <-; now apply (of_cell _ _ _ delivery).
  - succeeds ran as [lanes|] known_mask. succeeds ran as [from|] known_source. succeeds ran as [|] strict.
    injection ran as <-. injection through as <-. apply holds_Implies. intros natural%holds_AtMost.
    rewrite (operand_right before _ _ known_mask) in natural.
    apply (holds_carries _ _ _ _ _ (fits_placed before) wraps).
    change (eval L env (Add _ from)) with (32 * (eval L env own_rank / 32) + eval L env from).
    rewrite (eval_own_rank (fits_placed before)), (operand_right before _ _ known_source).
    apply delivery; [exact listed|now apply negb_true_iff|exact natural].
Qed.

Lemma sent_right (duty : term) :
  sent k c m ch i (slots x) (slots y) = Some duty -> holds L env duty ->
  sends k o L me (fst (effect k L me i held reply)).
Proof.
  intros ran proved.
  destruct i as [| | | | |into a mode|ty a mode value|into a success failure range condition value| |]; try exact I;
    cbn [sent effect fst snd] in *; [now intros other _ []| |].
  - injection through as <-. intros other same _. cbn [target] in same. replace other with ch by congruence.
    destruct (stores_cell_right _ _ (fits_placed before) (operand_right before _) (operand_right before _) ran proved)
      as (-> & aligned & kept).
    split; [now split|]. eexists. split; [reflexivity|]. revert kept.
    apply keeps_channel_across; [auto using same_block_refl|apply wrap_typed, wrap_has_type].
  - succeeds ran as [stores|] known. destruct stores_cell as [cell|] eqn:storing; [|discriminate]. injection ran as <-.
    rewrite holds_Implies, holds_truthy, (operand_right after _ _ known) in proved.
    destruct truthy; [|now intros other _ []]. injection through as <-. intros other same _. cbn [target] in same.
    replace other with ch by congruence.
    destruct (stores_cell_right _ _ (fits_placed before) (operand_right before _) (operand_right after _) storing
                (proved eq_refl)) as (-> & aligned & kept).
    split; [now split|]. eexists. split; [reflexivity|exact kept].
Qed.
End Step.

Lemma transfer_cases {env : valuation} {x y z : context} {rest : block} {held : PositiveMap.t Z} {ghost : slot -> Z}
    {i : instruction} {focus : option (Z * evidence)} {why : option evidence} (reply : Z) :
  transfer k c o i (constant c focus x) why x y = Some z -> fits env x rest held ghost ->
  let through := medium_at (fst (effect k L me i held reply)) in
  (z = y /\ forall m, through = Some m -> channel_in o m = None) \/
  exists m ch duty, through = Some m /\ channel_in o m = Some ch /\ z = informed k c m ch i x y /\
    sent k c m ch i (slots x) (slots y) = Some duty /\
    valid L (goal_in (match m with InShuffle _ => x | InMemory _ => z end) (pin c duty)).
Proof.
  intros ran fitting through. unfold transfer in ran. succeeds ran as [found|] located.
  destruct (channels o) as [|first others] eqn:all_channels.
  { injection located as <-. injection ran as <-. left. unfold channel_in. now rewrite all_channels. }
  assert (found = through) as ->.
  { subst through. destruct i; cbn [medium_of effect fst] in *; try (now injection located as <-);
      succeeds located as [allocation|] fixed; injection located as <-; rewrite <- (constant_right fitting fixed);
      try reflexivity. now destruct truthy. }
  destruct through as [m|]; [|injection ran as <-; now left].
  destruct (channel_in o m) as [ch|] eqn:listed; cbn [option_map] in ran;
    [right|injection ran as <-; left; split; congruence].
  succeeds ran as [duty|] owed. succeeds ran as [|] proved. injection ran as <-. exists m, ch, duty.
  repeat (split; [easy|]). apply (discharged_sound is_allowed _ _ proved), in_eq.
Qed.

Lemma arrival_sends {frame : valuation -> Prop} {x y z : context} {rest : block} {held : PositiveMap.t Z}
    {ghost : slot -> Z} {into name : positive} {kind : collective} {mask : option term} {vote source : term}
    {focus : option (Z * evidence)} {why : option evidence} :
  transfer k c o (Meet into name kind mask vote source) (constant c focus x) why x y = Some z ->
  knows frame x rest held ghost ->
  sends k o L me (Arrives (meeting_in L me held name kind mask) (value_in L me held vote)).
Proof.
  intros ran (env & _ & fitting)%knows_witness other same. cbn [meeting_in name_of] in *.
  destruct (transfer_cases 0 ran fitting) as [[_ none]|(m & ch & duty & [= <-] & listed & _ & owed & proved)];
    [specialize (none (InShuffle name) eq_refl); congruence|].
  replace other with ch by congruence. cbn [sent] in owed. succeeds owed as [t|] known. injection owed as <-.
  apply (goal_in_holds fitting) in proved. rewrite (holds_pin is_allowed) in proved.
  rewrite <- (eval_own_rank (fits_placed fitting)). revert proved.
  apply (holds_carries _ _ _ _ _ (fits_placed fitting)).
  now rewrite eval_Wrap, (operand_right fitting _ _ known).
Qed.

Theorem transfer_right {frame : valuation -> Prop} {x y z : context} {rest : block} {held : PositiveMap.t Z}
    {ghost later : slot -> Z} {i : instruction} {focus : option (Z * evidence)} {why : option evidence} (reply : Z) :
  let l := fst (effect k L me i held reply) in
  let after := snd (effect k L me i held reply) in
  let both env := frame env /\ fits env x rest held ghost in
  transfer k c o i (constant c focus x) why x y = Some z ->
  knows both y rest after later -> receives k c o L me l -> sends k o L me l /\ knows both z rest after later.
Proof.
  intros l after both ran knowing delivery. destruct (knows_witness knowing) as (env & [_ before] & fitting).
  destruct (transfer_cases reply ran before) as [[-> none]|(m & ch & duty & through & listed & -> & owed & proved)].
  { split; [|exact knowing]. fold l in none. assert (no_arrival : forall m value, l <> Arrives m value).
    { subst l. destruct i; try discriminate. cbn [effect fst]. now destruct truthy. }
    destruct l; try exact I; [|now edestruct no_arrival]. intros ch. now rewrite (none _ eq_refl). }
  assert (learns : forall other, fits other x rest held ghost -> fits other y rest after later ->
                                 fits other (informed k c m ch i x y) rest after later).
  { intros other old new. unfold informed. destruct received as [fact|] eqn:heard; [|exact new].
    apply (fits_assume new), (holds_pin is_allowed).
    exact (received_right i reply m ch old new through listed fact delivery heard). }
  split.
  - apply (sent_right i reply m ch before fitting through listed duty owed), (holds_pin is_allowed).
    destruct m; [exact (goal_in_holds before _ proved)|exact (goal_in_holds (learns env before fitting) _ proved)].
  - apply (knows_next knowing); [unfold informed; now destruct received|]. intros other [_ old]. now apply learns.
Qed.
End Transfers.
